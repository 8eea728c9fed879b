package dev.allocsync.cli.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits HCL 1 into tokens, without its comments. No error repeats the text, which may hold a credential. */
final class HclScanner {
    private static final Pattern BLANK = Pattern.compile("[ \\t\\n]++|(?:#|//)[^\\n]*+|(?s:/\\*.*?\\*/)");
    private static final Pattern WORD = Pattern.compile("[\\p{L}_][\\p{L}\\p{Nd}_.-]*+");
    private static final Pattern NUMBER =
            Pattern.compile("-?0[xX]\\p{XDigit}++|(?:-?[0-9]++(?:\\.[0-9]*+)?|\\.[0-9]++)(?:[eE][-+]?[0-9]++)?");
    private static final Pattern HEREDOC = Pattern.compile("<<(-?)([\\p{L}\\p{Nd}_]++)\\n");
    private static final Pattern ESCAPE = Pattern.compile(
            "\\\\(?:([abfnrtv\\\\\"])|([0-3][0-7]{2})|x(\\p{XDigit}{2})|u(\\p{XDigit}{4})|U(00(?:0\\p{XDigit}|10)\\p{XDigit}{4}))");

    private final String text;
    private final Matcher matcher;
    private int at;
    private int line = 1;

    enum Kind {
        WORD,
        NUMBER,
        TEXT,
        /** Any other character, such as a brace. */
        SIGN,
        END
    }

    /** @param value of a text, without its quotes and escapes */
    record Token(Kind kind, String value, int line) {
        boolean is(String sign) {
            return kind == Kind.SIGN && value.equals(sign);
        }

        boolean isKey() {
            return kind == Kind.WORD || kind == Kind.TEXT;
        }
    }

    HclScanner(String text) {
        this.text = text.replace("\r\n", "\n").replace('\r', '\n');
        this.matcher = BLANK.matcher(this.text);
    }

    static UnreadableFile invalid(int line, String cause) {
        return new UnreadableFile(line, "is not valid HCL: " + cause);
    }

    Token next() throws UnreadableFile {
        while (sees(BLANK)) {
            advance(matcher.end());
        }
        int start = line;
        if (at == text.length()) {
            return new Token(Kind.END, "", start);
        }
        if (sees(WORD) || sees(NUMBER)) {
            Kind kind = matcher.pattern().equals(WORD) ? Kind.WORD : Kind.NUMBER;
            return new Token(kind, advance(matcher.end()), start);
        }
        if (sees(HEREDOC)) {
            return new Token(Kind.TEXT, heredoc(!matcher.group(1).isEmpty(), matcher.group(2)), start);
        }
        if (text.startsWith("<<", at)) {
            throw invalid(start, "<< needs one word after it, and then the end of the line with no space");
        }
        if (text.startsWith("/*", at)) {
            throw invalid(start, "a comment has no closing */");
        }
        String sign = character();
        return sign.equals("\"") ? new Token(Kind.TEXT, quoted(), start) : new Token(Kind.SIGN, sign, start);
    }

    /** Gathers bytes, since an octal or a hexadecimal escape stands for one byte of a character. */
    private String quoted() throws UnreadableFile {
        int start = line;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        while (!text.startsWith("\"", at)) {
            if (at == text.length() || text.startsWith("\n", at)) {
                throw invalid(start, "a text has no closing quote on its line");
            }
            bytes.writeBytes(
                    text.startsWith("\\", at)
                            ? escaped()
                            : (text.startsWith("${", at) ? interpolation() : character()).getBytes(UTF_8));
        }
        at++;
        return bytes.toString(UTF_8);
    }

    private byte[] escaped() throws UnreadableFile {
        if (!sees(ESCAPE)) {
            throw invalid(line, "a backslash starts no escape; write two for one");
        }
        at = matcher.end();
        if (matcher.group(1) != null) {
            return new byte[] {(byte) "\7\b\f\n\r\t\13\\\"".charAt("abfnrtv\\\"".indexOf(matcher.group(1)))};
        }
        if (matcher.group(2) != null) {
            return new byte[] {(byte) Integer.parseInt(matcher.group(2), 8)};
        }
        int number = Integer.parseInt(matcher.group().substring(2), 16);
        return matcher.group(3) != null
                ? new byte[] {(byte) number}
                : Character.toString(number).getBytes(UTF_8);
    }

    /** Consul fills nothing in: all up to the closing brace stays as it is, with its quotes and backslashes. */
    private String interpolation() throws UnreadableFile {
        int depth = 0;
        for (int end = at + 1; end < text.length(); end++) {
            if (text.charAt(end) == '{') {
                depth++;
            } else if (text.charAt(end) == '}' && --depth == 0) {
                return advance(end + 1);
            }
        }
        throw invalid(line, "a ${ has no closing brace");
    }

    /** @param unindent whether to take the closing line's indentation off each line, if all have it */
    private String heredoc(boolean unindent, String marker) throws UnreadableFile {
        int start = matcher.end();
        Matcher closing = Pattern.compile("(?md)^([ \\t]*+)" + marker + "\\n").matcher(text + "\n");
        if (!closing.find(start)) {
            throw invalid(line, "a text that starts with << has no line with its closing word");
        }
        advance(closing.end() - 1);
        String indent = closing.group(1);
        String body = text.substring(start, closing.start());
        if (!unindent) {
            return body + indent;
        }
        List<String> lines = Splitter.on('\n').splitToList(body + indent);
        return lines.stream().allMatch(one -> one.startsWith(indent))
                ? lines.stream().map(one -> one.substring(indent.length())).collect(joining("\n"))
                : body;
    }

    private boolean sees(Pattern pattern) {
        return matcher.usePattern(pattern).region(at, text.length()).lookingAt();
    }

    private String character() {
        return advance(text.offsetByCodePoints(at, 1));
    }

    /** Returns the text that it passes. */
    private String advance(int end) {
        String passed = text.substring(at, end);
        line += CharMatcher.is('\n').countIn(passed);
        at = end;
        return passed;
    }
}

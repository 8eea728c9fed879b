package dev.allocsync.probe;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import java.util.Iterator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a probe needs from the head of an HTTP answer. It accepts and refuses what an agent does. Netty's decoder
 * differs both ways, for it guards against request smuggling, and no setting of it covers the difference.
 *
 * @param location empty if there is none
 * @param bodyBytes -1 unless the head gives it
 */
record HttpHead(int code, String location, long bodyBytes) {
    static final String PREFIX = "HTTP/";

    private static final Pattern STATUS_LINE = Pattern.compile("(?s)HTTP/(\\d\\.\\d) +(\\d{3})(?:[ \r].*)?");
    private static final Splitter LINES = Splitter.on('\n');
    private static final CharMatcher BLANK = CharMatcher.anyOf(" \t\r");

    /**
     * Null if it is malformed.
     *
     * @param text a character for each byte, without the empty line at its end
     */
    static @Nullable HttpHead parse(String text) {
        Iterator<String> lines = LINES.split(text).iterator();
        Matcher status = STATUS_LINE.matcher(lines.next());
        if (!status.matches()) {
            return null;
        }
        String location = "";
        String length = "";
        boolean encoded = false;
        for (boolean first = true; lines.hasNext(); first = false) {
            String line = lines.next();
            boolean continues = line.startsWith(" ") || line.startsWith("\t");
            int colon = line.indexOf(':');
            if (continues ? first : colon < 0) {
                return null;
            }
            String name = continues ? "" : Ascii.toLowerCase(line.substring(0, colon));
            String value = BLANK.trimFrom(line.substring(colon + 1));
            if (name.equals("location") && location.isEmpty()) {
                location = value;
            } else if (name.equals("content-length")) {
                if (!length.isEmpty() && !length.equals(value)) {
                    return null;
                }
                length = value;
            } else if (name.equals("transfer-encoding") && !status.group(1).equals("1.0")) {
                if (!Ascii.equalsIgnoreCase(value, "chunked") && !Ascii.equalsIgnoreCase(value, "identity")) {
                    return null;
                }
                encoded = true;
            }
        }
        int code = Integer.parseInt(status.group(2));
        if (encoded || length.isEmpty()) {
            return new HttpHead(code, location, -1);
        }
        Long bytes = Longs.tryParse(length);
        return bytes == null || bytes < 0 ? null : new HttpHead(code, location, bytes);
    }
}

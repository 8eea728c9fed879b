package dev.allocsync.cli.files;

import com.google.common.base.CharMatcher;
import com.google.common.base.Suppliers;
import java.io.IOException;
import java.io.StringReader;
import java.util.List;
import java.util.function.Supplier;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.exceptions.ScannerException;
import org.snakeyaml.engine.v2.scanner.Scanner;
import org.snakeyaml.engine.v2.scanner.ScannerImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;
import org.snakeyaml.engine.v2.tokens.Token;

/** SnakeYAML's scanner, less two faults: it refuses a tab between tokens, and fails on an emoji at its buffer's end. */
final class YamlTokens implements Scanner {
    private final StreamReader reader;
    private final Scanner scanner;
    private final Supplier<List<String>> lines;

    YamlTokens(LoadSettings settings, String text) {
        reader = new StreamReader(settings, new StringReader(text) {
            /** Leaves room for the second half of a surrogate pair. */
            @Override
            public int read(char[] buffer, int offset, int length) throws IOException {
                return super.read(buffer, offset, length > 1 ? length - 1 : length);
            }
        });
        scanner = new ScannerImpl(settings, reader);
        lines = Suppliers.memoize(() -> text.lines().toList());
    }

    @Override
    public boolean checkToken(Token.ID... choices) {
        return pastTabs(() -> scanner.checkToken(choices));
    }

    @Override
    public Token peekToken() {
        return pastTabs(scanner::peekToken);
    }

    @Override
    public boolean hasNext() {
        return pastTabs(scanner::hasNext);
    }

    @Override
    public Token next() {
        return pastTabs(scanner::next);
    }

    @Override
    public void resetDocumentIndex() {
        scanner.resetDocumentIndex();
    }

    private <T> T pastTabs(Supplier<T> step) {
        while (true) {
            try {
                return step.get();
            } catch (ScannerException e) {
                if (!e.getProblem().contains("cannot start any token") || reader.peek() != '\t' || isIndentation()) {
                    throw e;
                }
                while (reader.peek() == '\t' || reader.peek() == ' ') {
                    reader.forward();
                }
            }
        }
    }

    private boolean isIndentation() {
        int first = CharMatcher.noneOf(" \t-").indexIn(lines.get().get(reader.getLine()));
        return first < 0 || first >= reader.getColumn();
    }
}

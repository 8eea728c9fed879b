package dev.allocsync.cli.files;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.scanner.Scanner;
import org.snakeyaml.engine.v2.tokens.DocumentStartToken;
import org.snakeyaml.engine.v2.tokens.Token;

/** Supplies the {@code ---} that YAML wants between two JSON documents, and that jq and curl do not print. */
final class AdjacentDocuments implements Scanner {
    private final Scanner tokens;
    private int depth;
    private @Nullable Token separator;

    AdjacentDocuments(Scanner tokens) {
        this.tokens = tokens;
    }

    @Override
    public Token next() {
        Token token = separator == null ? tokens.next() : separator;
        separator = null;
        switch (token.getTokenId()) {
            case FlowMappingStart, FlowSequenceStart, BlockMappingStart, BlockSequenceStart -> depth++;
            case BlockEnd -> depth--;
            case FlowMappingEnd, FlowSequenceEnd -> {
                if (--depth == 0 && tokens.checkToken(Token.ID.FlowMappingStart, Token.ID.FlowSequenceStart)) {
                    separator = new DocumentStartToken(token.getEndMark(), token.getEndMark());
                }
            }
            default -> {}
        }
        return token;
    }

    @Override
    public Token peekToken() {
        return separator == null ? tokens.peekToken() : separator;
    }

    @Override
    public boolean checkToken(Token.ID... choices) {
        return separator == null
                ? tokens.checkToken(choices)
                : Arrays.asList(choices).contains(separator.getTokenId());
    }

    @Override
    public boolean checkToken(Token.ID choice) {
        return separator == null ? tokens.checkToken(choice) : separator.getTokenId() == choice;
    }

    @Override
    public boolean hasNext() {
        return tokens.hasNext();
    }

    @Override
    public void resetDocumentIndex() {
        tokens.resetDocumentIndex();
    }
}

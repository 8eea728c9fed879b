package dev.allocsync.controller.annotations;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.exc.InvalidFormatException;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLParser;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** Reads the annotation that gives a synced Service checks. Anyone who may edit the Service can write it. */
final class ChecksAnnotation {
    static final String KEY = "allocsync.dev/checks";

    private static final String EXAMPLE = "[{type: http, path: /health}]";
    private static final YAMLMapper YAML = YAMLMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS, DeserializationFeature.FAIL_ON_NUMBERS_FOR_ENUMS)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .defaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
            .addMixIn(CheckSpec.class, NoUnknownFields.class)
            .build();

    /** No API server checks this text, and a mistyped field would be dropped in silence. */
    @JsonIgnoreProperties(ignoreUnknown = false)
    private interface NoUnknownFields {}

    private ChecksAnnotation() {}

    /** @throws IllegalArgumentException names the annotation, and what is wrong with it */
    static List<CheckSpec> parse(String text, CheckTargets targets) {
        List<CheckSpec> checks = read(text);
        if (!checks.isEmpty() && !targets.isExplicit()) {
            throw bad("", "needs an explicit ALLOCSYNC_CHECK_TARGETS, since anyone who may edit a Service can set it");
        }
        for (int i = 0; i < checks.size(); i++) {
            CheckSpec check = checks.get(i);
            if (check.type() == null || !isAllowed(check.type())) {
                throw bad("[" + i + "].type", "must be http, tcp or grpc; an annotation allows no script");
            }
            if (check.checkRestart() != null) {
                throw bad("[" + i + "].checkRestart", "is not allowed in an annotation");
            }
        }
        return checks;
    }

    private static boolean isAllowed(CheckSpec.Type type) {
        return switch (type) {
            case HTTP, TCP, GRPC -> true;
            case SCRIPT -> false;
        };
    }

    private static List<CheckSpec> read(String text) {
        try {
            return hasValue(text)
                    ? requireNonNullElse(YAML.readValue(text, new TypeReference<List<CheckSpec>>() {}), List.of())
                    : List.of();
        } catch (UnrecognizedPropertyException unknown) {
            throw bad(pathOf(unknown), "is not a field of a check");
        } catch (InvalidFormatException invalid) {
            throw bad(
                    pathOf(invalid), Text.quote(String.valueOf(invalid.getValue())) + " is not a value of this field");
        } catch (MismatchedInputException mismatch) {
            throw bad(
                    pathOf(mismatch),
                    mismatch.getPath().size() < 2
                            ? "is not a list of checks, such as " + EXAMPLE
                            : "has the wrong type");
        } catch (JsonProcessingException malformed) {
            String cause = malformed
                    .getOriginalMessage()
                    .lines()
                    .filter(line -> !line.startsWith(" "))
                    .collect(joining(": "));
            throw bad(
                    "",
                    "is not valid YAML at line "
                            + (malformed.getLocation() == null
                                    ? 1
                                    : malformed.getLocation().getLineNr()) + ": " + Text.cut(Text.oneLine(cause), 200));
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }

    /** False for nothing but comments. It refuses an alias, which Jackson would read as the name of its anchor. */
    private static boolean hasValue(String text) throws IOException {
        boolean any = false;
        try (YAMLParser parser = YAML.getFactory().createParser(text)) {
            while (parser.nextToken() != null) {
                if (parser.isCurrentAlias()) {
                    throw bad("", "has the alias " + Text.quote("*" + parser.getText()) + "; write its value out");
                }
                any = true;
            }
        }
        return any;
    }

    private static String pathOf(JsonMappingException failure) {
        return failure.getPath().stream()
                .map(step -> step.getFieldName() == null
                        ? "[" + step.getIndex() + "]"
                        : "." + Text.cut(Text.oneLine(step.getFieldName()), 100))
                .collect(joining());
    }

    private static IllegalArgumentException bad(String path, String flaw) {
        return new IllegalArgumentException(KEY + path + ": " + flaw);
    }
}

package dev.allocsync.controller.annotations;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.deser.DeserializationProblemHandler;
import com.fasterxml.jackson.databind.exc.InvalidFormatException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.base.Ascii;
import com.google.common.base.Joiner;
import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Primitives;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Text;
import java.util.List;
import java.util.Map;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionEndEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Reads the annotation that gives a synced Service checks. Anyone who may edit the Service can write it. */
final class ChecksAnnotation {
    static final String KEY = "allocsync.dev/checks";

    private static final String EXAMPLE = "[{type: http, path: /health}]";
    private static final int MAX_DEPTH = 20;
    private static final LoadSettings YAML = LoadSettings.builder()
            .setSchema(new CoreSchema())
            .setTagConstructors(Map.of(
                    Tag.INT,
                    ChecksAnnotation::asWritten,
                    Tag.FLOAT,
                    ChecksAnnotation::asWritten,
                    Tag.BOOL,
                    ChecksAnnotation::asWritten,
                    Tag.MERGE,
                    ChecksAnnotation::asWritten,
                    Tag.ENV_TAG,
                    ChecksAnnotation::asWritten))
            .build();
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(DeserializationFeature.FAIL_ON_NUMBERS_FOR_ENUMS)
            .defaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
            .addHandler(new YesAndNo())
            .addMixIn(CheckSpec.class, NoUnknownFields.class)
            .build();

    /** No API server checks this text, and a mistyped field would be dropped in silence. */
    @JsonIgnoreProperties(ignoreUnknown = false)
    private interface NoUnknownFields {}

    /** A switch also takes YAML 1.1's words for true and false, as in a manifest. */
    private static final class YesAndNo extends DeserializationProblemHandler {
        private static final Map<String, Boolean> WORDS = Map.of("yes", true, "on", true, "no", false, "off", false);

        @Override
        public Object handleWeirdStringValue(DeserializationContext context, Class<?> type, String text, String why) {
            Boolean value = WORDS.get(Ascii.toLowerCase(text));
            return value != null && Primitives.wrap(type) == Boolean.class ? value : NOT_HANDLED;
        }
    }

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
            if (!check.headerFrom().isEmpty()) {
                throw bad("[" + i + "].headerFrom", "is not allowed in an annotation");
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
            refuseUnbounded(text);
            String json = JSON.writeValueAsString(new Load(YAML).loadFromString(text));
            return requireNonNullElse(JSON.readValue(json, new TypeReference<List<CheckSpec>>() {}), List.of());
        } catch (UnrecognizedPropertyException unknown) {
            throw bad(pathOf(unknown), "is not a field of a check");
        } catch (InvalidFormatException invalid) {
            throw bad(
                    pathOf(invalid), Text.quote(String.valueOf(invalid.getValue())) + " is not a value of this field");
        } catch (JsonMappingException mismatch) {
            throw bad(
                    pathOf(mismatch),
                    mismatch.getPath().size() < 2
                            ? "is not a list of checks, such as " + EXAMPLE
                            : "has the wrong type");
        } catch (MarkedYamlEngineException malformed) {
            throw malformed(
                    malformed.getProblemMark().map(mark -> mark.getLine() + 1).orElse(1),
                    Joiner.on(": ")
                            .skipNulls()
                            .join(Strings.emptyToNull(malformed.getContext()), malformed.getProblem()));
        } catch (YamlEngineException | JsonProcessingException | NumberFormatException malformed) {
            throw malformed(1, String.valueOf(malformed.getMessage()));
        }
    }

    /** Aliases could fill the heap, and nesting the stack. */
    private static void refuseUnbounded(String text) {
        int depth = 0;
        for (Event event : new Parse(YAML).parseString(text)) {
            if (event instanceof AliasEvent alias) {
                throw bad("", "has the alias " + Text.quote("*" + alias.getAlias()) + "; write its value out");
            } else if (event instanceof CollectionEndEvent) {
                depth--;
            } else if (event instanceof CollectionStartEvent && ++depth > MAX_DEPTH) {
                throw bad("", "is not a list of checks, such as " + EXAMPLE);
            }
        }
    }

    /** Leaves the type to the field, so that 1.10 or 007 in a header stays as it is. A port must show as a number. */
    private static Object asWritten(Node scalar) {
        String text = ((ScalarNode) scalar).getValue();
        Integer number = Ints.tryParse(text);
        return number != null && number.toString().equals(text) ? number : text;
    }

    private static IllegalArgumentException malformed(int line, String cause) {
        return bad("", "is not valid YAML at line " + line + ": " + Text.cut(Text.oneLine(cause), 200));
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

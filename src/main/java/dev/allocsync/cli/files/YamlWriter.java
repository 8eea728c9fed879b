package dev.allocsync.cli.files;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Present;
import org.snakeyaml.engine.v2.api.lowlevel.Serialize;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.schema.FailsafeSchema;

/** Writes YAML for people to edit, with quotes only on text that would be read as something else. */
public final class YamlWriter {
    /** What a reader could not see, or a terminal would obey. Joiners are part of the spelling in some scripts. */
    private static final Pattern UNSEEN =
            Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Cs}\\p{Z}\\x{fffe}\\x{ffff}&&[^ \\x{200c}\\x{200d}]]");

    /** Not text to some readers of YAML 1.1: the merge key, a date, a number in base 60, infinity and NaN. */
    private static final Pattern SPECIAL = Pattern.compile("<<|[0-9]{4}(-[0-9]{1,2}){2}([Tt ].*)?"
            + "|[-+]?[0-9][0-9_]*+(?::[0-5]?[0-9])++(\\.[0-9_]*)?|[-+]?\\.(?i:inf|nan)");

    private static final DumpSettings SETTINGS = DumpSettings.builder()
            // To this schema every scalar is text, so it adds no quotes or tags of its own.
            .setSchema(new FailsafeSchema())
            .setSplitLines(false)
            .setIndicatorIndent(2)
            .setIndentWithIndicator(true)
            .build();

    private YamlWriter() {}

    public static String write(JsonNode tree) {
        String yaml = new Present(SETTINGS)
                .emitToString(new Serialize(SETTINGS).serializeOne(node(tree)).iterator());
        // The emitter escapes only some. The rest are between double quotes, but for its own line breaks.
        return UNSEEN.matcher(yaml).replaceAll(unseen -> Matcher.quoteReplacement(escaped(unseen.group())));
    }

    private static String escaped(String character) {
        int code = character.codePointAt(0);
        return code == '\n' ? character : (Character.isBmpCodePoint(code) ? "\\u%04X" : "\\U%08X").formatted(code);
    }

    private static Node node(JsonNode tree) {
        if (tree.isObject()) {
            return new MappingNode(
                    Tag.MAP,
                    tree.propertyStream()
                            .map(pair -> new NodeTuple(text(pair.getKey()), node(pair.getValue())))
                            .toList(),
                    FlowStyle.BLOCK);
        }
        if (tree.isArray()) {
            return new SequenceNode(
                    Tag.SEQ, tree.valueStream().map(YamlWriter::node).toList(), FlowStyle.BLOCK);
        }
        return tree.isTextual() ? text(tree.asText()) : new ScalarNode(Tag.STR, tree.asText(), ScalarStyle.PLAIN);
    }

    private static Node text(String text) {
        if (!YamlReader.plainScalar(text).isTextual() || UNSEEN.matcher(text).find()) {
            return new ScalarNode(Tag.STR, text, ScalarStyle.DOUBLE_QUOTED);
        }
        return new ScalarNode(
                Tag.STR, text, SPECIAL.matcher(text).matches() ? ScalarStyle.SINGLE_QUOTED : ScalarStyle.PLAIN);
    }
}

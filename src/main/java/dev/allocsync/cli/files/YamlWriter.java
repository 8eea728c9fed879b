package dev.allocsync.cli.files;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.StringWriter;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/** Writes YAML for people to edit, with quotes only on text that kubectl would read as something else. */
public final class YamlWriter {
    private static final Pattern PRINTABLE = Pattern.compile("[ -~]*");

    private YamlWriter() {}

    public static String write(JsonNode tree) {
        DumperOptions options = new DumperOptions();
        options.setSplitLines(false);
        options.setIndicatorIndent(2);
        options.setIndentWithIndicator(true);
        // Escapes survive any console's encoding.
        options.setAllowUnicode(false);
        StringWriter text = new StringWriter();
        new Yaml(options).serialize(node(tree), text);
        return text.toString();
    }

    private static Node node(JsonNode tree) {
        if (tree.isObject()) {
            return new MappingNode(
                    Tag.MAP,
                    tree.propertyStream()
                            .map(pair -> new NodeTuple(text(pair.getKey()), node(pair.getValue())))
                            .toList(),
                    DumperOptions.FlowStyle.BLOCK);
        }
        if (tree.isArray()) {
            return new SequenceNode(
                    Tag.SEQ, tree.valueStream().map(YamlWriter::node).toList(), DumperOptions.FlowStyle.BLOCK);
        }
        if (tree.isTextual()) {
            return text(tree.asText());
        }
        Tag tag =
                tree.isBoolean() ? Tag.BOOL : tree.isIntegralNumber() ? Tag.INT : tree.isNull() ? Tag.NULL : Tag.FLOAT;
        return new ScalarNode(tag, tree.asText(), null, null, DumperOptions.ScalarStyle.PLAIN);
    }

    private static Node text(String text) {
        boolean plain = YamlReader.plainScalar(text).isTextual()
                && PRINTABLE.matcher(text).matches();
        return new ScalarNode(
                Tag.STR,
                text,
                null,
                null,
                plain ? DumperOptions.ScalarStyle.PLAIN : DumperOptions.ScalarStyle.DOUBLE_QUOTED);
    }
}

package dev.allocsync.cli.files;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BigIntegerNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.math.BigInteger;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** What kubectl makes of a scalar without quotes. It follows YAML 1.1, where {@code no} and {@code y} are booleans. */
final class YamlScalars {
    private static final Set<String> NULL = Set.of("", "~", "null", "Null", "NULL");
    private static final Set<String> TRUE =
            Set.of("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE");
    private static final Set<String> FALSE =
            Set.of("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE");
    private static final Pattern INTEGER =
            Pattern.compile("([-+]?)(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|0[oO]?([0-7]+)|(0|[1-9][0-9]*))");
    private static final int[] RADIX_OF_GROUP = {0, 0, 16, 2, 8, 10};
    private static final Pattern FLOAT = Pattern.compile("[-+]?(\\.[0-9]+|[0-9]+(\\.[0-9]*)?)([eE][-+]?[0-9]+)?");
    private static final int LONGEST_NUMBER = 310;

    private YamlScalars() {}

    static JsonNode resolve(String plain) {
        if (NULL.contains(plain)) {
            return NullNode.getInstance();
        }
        if (TRUE.contains(plain) || FALSE.contains(plain)) {
            return BooleanNode.valueOf(TRUE.contains(plain));
        }
        if ("+-.0123456789".indexOf(plain.charAt(0)) < 0 || plain.length() > LONGEST_NUMBER) {
            return TextNode.valueOf(plain);
        }
        String digits = plain.replace("_", "");
        Matcher integer = INTEGER.matcher(digits);
        if (integer.matches()) {
            int group = IntStream.range(2, RADIX_OF_GROUP.length)
                    .filter(one -> integer.group(one) != null)
                    .findFirst()
                    .orElseThrow();
            BigInteger value = new BigInteger(integer.group(1) + integer.group(group), RADIX_OF_GROUP[group]);
            return value.bitLength() < Integer.SIZE ? IntNode.valueOf(value.intValue()) : BigIntegerNode.valueOf(value);
        }
        if (FLOAT.matcher(digits).matches() && Double.isFinite(Double.parseDouble(digits))) {
            double value = Double.parseDouble(digits);
            return value == (int) value ? IntNode.valueOf((int) value) : DoubleNode.valueOf(value);
        }
        return TextNode.valueOf(plain);
    }
}

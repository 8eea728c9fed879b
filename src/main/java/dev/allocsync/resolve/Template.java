package dev.allocsync.resolve;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Maps;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Text;
import dev.allocsync.model.Variables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Text with variables such as {@code $(allocation.name)}, parsed once for all allocations. */
final class Template {
    private static final Pattern VARIABLE = Pattern.compile(
            "\\$\\$\\(|\\$\\(((?:workload|allocation|port|label|pod|node|service|annotation|cluster)\\.[^()]*)\\)");

    private static final Pattern MAY_BE_ABSENT =
            Pattern.compile("(?s)(allocation\\.zone|(?:label|pod\\.label|node\\.label|annotation)\\..+?)(\\?)?");

    /** A pair's room in the maps of the instance, of its entry and of a read under way. */
    private static final int SLOT_BYTES = 96;

    private static final int STRING_BYTES = 40;

    private final String field;
    private final int bytes;
    private final Rule rule;
    private final List<Function<Scope, String>> parts = new ArrayList<>();
    private final List<Use> uses = new ArrayList<>();
    private final @Nullable String constant;

    /**
     * A variable that an allocation may lack.
     *
     * @param optional whether a question mark says that this is expected
     */
    record Use(String field, String name, boolean optional) {}

    /** What the expanded text must satisfy. */
    interface Rule {
        Rule ANY = text -> Optional.empty();

        /** The end of a sentence that starts with the text, if something is wrong with it. */
        Optional<String> flawOf(String text);

        static Rule matching(String regex, String flaw) {
            Pattern pattern = Pattern.compile(regex);
            return text -> pattern.matcher(text).matches() ? Optional.empty() : Optional.of(flaw);
        }
    }

    /** @param constants the variables that are the same for all allocations */
    Template(String field, String text, Map<String, String> constants, Rule rule) {
        this.field = field;
        this.rule = rule;
        StringBuilder plain = new StringBuilder();
        Matcher matcher = VARIABLE.matcher(text);
        int end = 0;
        while (matcher.find()) {
            plain.append(text, end, matcher.start());
            end = matcher.end();
            String name = matcher.group(1);
            String known = name == null ? "$(" : constants.get(name);
            if (known != null) {
                plain.append(known);
            } else {
                addText(plain.toString());
                plain.setLength(0);
                parts.add(variable(name));
            }
        }
        String tail = plain.append(text, end, text.length()).toString();
        constant = parts.isEmpty() ? tail.intern() : null;
        // A constant is shared, but each instance repeats it in what Consul takes and answers.
        int length = text.length() * (CharMatcher.inRange('\0', '\377').matchesAllOf(text) ? 1 : 2);
        bytes = constant == null ? SLOT_BYTES + STRING_BYTES + length : length == 0 ? 0 : Math.max(SLOT_BYTES, length);
        addText(tail);
        if (constant != null) {
            rule.flawOf(tail).ifPresent(flaw -> {
                throw new Mistake(field, Text.quote(tail) + " " + flaw);
            });
        }
    }

    /** Where the character first stands outside a variable, else the text's length. */
    static int indexOf(char literal, String text) {
        int index = VARIABLE.matcher(text)
                .replaceAll(variable -> " ".repeat(variable.group().length()))
                .indexOf(literal);
        return index < 0 ? text.length() : index;
    }

    static List<String> expand(List<Template> templates, Scope scope) {
        return templates.stream().map(template -> template.expand(scope)).toList();
    }

    String expand(Scope scope) {
        if (constant != null) {
            return scope.counted(constant, field);
        }
        String text = parts.stream()
                .map(part -> scope.counted(part.apply(scope), field))
                .collect(joining());
        rule.flawOf(text).ifPresent(flaw -> {
            throw Mistake.on(scope.allocation(), field, "gives " + Text.quote(text) + ", which " + flaw);
        });
        // What is read back from Consul shares it.
        return text.intern();
    }

    /** What it takes of the heap in each instance, unless a variable's value is longer than its name. */
    int bytes() {
        return bytes;
    }

    /** The text, unless it differs between allocations. */
    Optional<String> constant() {
        return Optional.ofNullable(constant);
    }

    List<Use> uses() {
        return uses;
    }

    /** The pairs, expanded, without those whose whole value is an optional variable that the allocation lacks. */
    static Map<String, String> expand(Map<String, Template> pairs, Scope scope) {
        return Map.copyOf(Maps.transformValues(
                Maps.filterValues(pairs, value -> !value.isAbsentOn(scope.allocation())),
                value -> value.expand(scope)));
    }

    private boolean isAbsentOn(Allocation allocation) {
        return parts.size() == 1
                && uses.size() == 1
                && uses.get(0).optional()
                && Variables.valueOf(uses.get(0).name(), allocation) == null;
    }

    private void addText(String text) {
        if (!text.isEmpty()) {
            parts.add(scope -> text);
        }
    }

    private Function<Scope, String> variable(String name) {
        Matcher lookup = MAY_BE_ABSENT.matcher(name);
        if (lookup.matches()) {
            Use use = new Use(field, lookup.group(1), lookup.group(2) != null);
            uses.add(use);
            return scope -> requireNonNullElse(Variables.valueOf(use.name(), scope.allocation()), "");
        }
        String key = name.substring(name.indexOf('.') + 1);
        if (name.startsWith("port.") && !key.isEmpty()) {
            return scope -> Integer.toString(PortRef.labelled(key, scope.network(), scope.allocation(), field));
        }
        return switch (name) {
            case "allocation.name" -> scope -> scope.allocation().name();
            case "allocation.node" -> scope -> scope.allocation().node();
            case "allocation.address" -> scope -> scope.addressOn(scope.network(), field);
            default ->
                throw new Mistake(
                        field,
                        Text.quote("$(" + name + ")") + " is not a variable; use workload.name,"
                                + " workload.namespace, cluster.id, allocation.name, allocation.node, allocation.zone,"
                                + " allocation.address, port.LABEL, label.KEY, pod.label.KEY, node.label.KEY or"
                                + " annotation.KEY, or write $$( for a literal $(");
        };
    }
}

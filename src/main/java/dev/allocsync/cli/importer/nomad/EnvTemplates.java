package dev.allocsync.cli.importer.nomad;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The variables that a task's templates with {@code env = true} set. A value is known if it is plain text, or only quotes
 * other variables; whatever asks Consul or Vault, or stands in a template with a condition or a loop, is not.
 */
final class EnvTemplates {
    /** After any action that opens its line. */
    private static final Pattern ASSIGNMENT =
            Pattern.compile("(?m)(?:^|}})[ \\t]*+(?:export[ \\t]++)?([A-Za-z_][A-Za-z0-9_.]*+)[ \\t]*+=(.*)$");

    private static final Pattern BLOCK = Pattern.compile("\\{\\{-?\\s*+(?:if|range|with|define|block|/\\*)");
    private static final Pattern ENV = Pattern.compile("\\{\\{-?\\s*+env\\s++\"([A-Za-z0-9_.-]++)\"\\s*+-?}}");
    private static final Pattern VALUE = Pattern.compile("(?:\"([^\"\\\\]*+)\"|'([^']*+)'|([^\"'#]*+))\\s*+(?:#.*)?");

    private final Map<String, Optional<String>> values = new HashMap<>();

    EnvTemplates(List<Job.Template> templates) {
        templates.stream().filter(Job.Template::envvars).forEach(this::read);
    }

    boolean sets(String name) {
        return values.containsKey(name);
    }

    /** With Nomad's <code>${...}</code> for each variable that it quotes. */
    Optional<String> valueOf(String name) {
        return values.getOrDefault(name, Optional.empty());
    }

    private void read(Job.Template template) {
        String text = template.embeddedTmpl();
        boolean usualDelimiters = Set.of("", "{{").contains(template.leftDelim());
        boolean plain = usualDelimiters ? !BLOCK.matcher(text).find() : !text.contains(template.leftDelim());
        ASSIGNMENT
                .matcher(text)
                .results()
                .forEach(line -> values.put(line.group(1), plain ? value(line.group(2)) : Optional.empty()));
    }

    private static Optional<String> value(String given) {
        Matcher value = VALUE.matcher(ENV.matcher(given.strip()).replaceAll("\\${$1}"));
        if (!value.matches() || value.group().contains("{{")) {
            return Optional.empty();
        }
        return Optional.ofNullable(value.group(1))
                .or(() -> Optional.ofNullable(value.group(2)))
                .or(() -> Optional.of(value.group(3).strip()));
    }
}

package dev.allocsync.resolve;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The names that the install's policy lets one workload register. Like Consul, it ignores their case. */
public final class AllowedNames implements NameRule {
    private static final String SETTING = "ALLOCSYNC_SERVICE_NAMES";
    private static final Template.Rule FORM = Template.Rule.matching(
            "[A-Za-z0-9_.:/@+=~*-]+",
            "is not a name of letters, digits and characters of _-.:/@+=~, with * for any text");

    private final String namespace;
    private final List<String> patterns;

    public AllowedNames(Install install, WorkloadKey workload) {
        namespace = workload.namespace();
        patterns = install.policy().listsNames()
                ? expand(namespace, install.policy().namesFor(namespace), new FieldParser(install, workload))
                : List.of("*");
    }

    /** Notes each mistake in {@code parser}. */
    static List<String> expand(String namespace, List<String> patterns, FieldParser parser) {
        List<String> expanded = new ArrayList<>();
        String field = SETTING + "." + namespace;
        for (Template pattern : parser.templates(field, patterns, FORM)) {
            parser.unless(
                    pattern.constant().isPresent(),
                    field,
                    "takes only the variables workload.namespace, workload.name and cluster.id");
            pattern.constant().map(Ascii::toLowerCase).ifPresent(expanded::add);
        }
        return expanded;
    }

    public boolean allows(String name) {
        String lower = Ascii.toLowerCase(name);
        return patterns.stream().anyMatch(pattern -> matches(pattern, lower));
    }

    @Override
    public Optional<Problem> refusalOf(String field, String name, boolean isShared) {
        return allows(name)
                ? Optional.empty()
                : Optional.of(Problem.at(
                        Reason.NAME_NOT_ALLOWED,
                        field,
                        Text.quote(name) + " is not among the names that " + SETTING + " gives the namespace "
                                + namespace + " ("
                                + (patterns.isEmpty() ? "none" : Text.cut(String.join(", ", patterns), 300)) + ")"));
    }

    private static boolean matches(String pattern, String name) {
        List<String> parts = Splitter.on('*').splitToList(pattern);
        if (parts.size() == 1 || !name.startsWith(parts.get(0))) {
            return name.equals(pattern);
        }
        int from = parts.get(0).length();
        for (String inner : parts.subList(1, parts.size() - 1)) {
            int at = name.indexOf(inner, from);
            if (at < 0) {
                return false;
            }
            from = at + inner.length();
        }
        return name.substring(from).endsWith(parts.get(parts.size() - 1));
    }
}

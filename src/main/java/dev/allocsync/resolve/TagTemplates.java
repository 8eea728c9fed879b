package dev.allocsync.resolve;

import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.model.Check;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Probe;
import dev.allocsync.model.TagCheck;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The {@code setsTag} of one service's checks, checked and parsed once for all allocations. */
final class TagTemplates {
    private static final String TAKEN = "is in the service's tags, or set by another of its checks";
    private static final Template.Rule ONE_WORD =
            Template.Rule.matching("[^\\p{Z}\\p{C}]*", "holds a space or a control character");

    /** By the field of each check that has one. */
    private final Map<String, Template> tags = new HashMap<>();

    /** @param field the service's */
    TagTemplates(String field, ServiceSpec service, FieldParser parser) {
        Set<String> taken = new HashSet<>(service.tags());
        taken.addAll(service.canaryTags());
        for (int i = 0; i < service.checks().size(); i++) {
            CheckSpec check = service.checks().get(i);
            if (!check.setsTag().isEmpty()) {
                String at = field + ".checks[" + i + "]";
                tags.put(at, parser.template(at + ".setsTag", check.setsTag(), ONE_WORD));
                parser.unless(taken.add(check.setsTag()), at + ".setsTag", Text.quote(check.setsTag()) + " " + TAKEN);
                parser.unless(
                        !service.enableTagOverride(),
                        at + ".setsTag",
                        "works only without enableTagOverride, which leaves the tags to others");
                parser.unless(
                        check.checkRestart() == null,
                        at + ".checkRestart",
                        "works only without setsTag, since such a check never affects health");
                noteIgnoredFields(at, check, parser);
            }
        }
    }

    /** Takes the checks that set a tag out of {@code checks}, and returns them. One whose tag is empty is dropped. */
    List<TagCheck> takeFrom(List<Check> checks, Definition instance, Scope scope) {
        if (tags.isEmpty()) {
            return List.of();
        }
        Set<String> taken = new HashSet<>(instance.tags());
        List<TagCheck> found = new ArrayList<>();
        for (Check check : checks) {
            Template template = tags.get(check.field());
            String tag = template == null ? "" : template.expand(scope);
            if (tag.isEmpty()) {
                continue;
            }
            if (!taken.add(tag)) {
                throw Mistake.on(
                        scope.allocation(),
                        check.field() + ".setsTag",
                        "gives " + Text.quote(tag) + ", which " + TAKEN);
            }
            found.add(new TagCheck(
                    check.id(), check.name(), tag, (Probe.Periodic) check.probe(), TagCheck.fieldOf(check.field())));
        }
        checks.removeIf(check -> tags.containsKey(check.field()));
        return List.copyOf(found);
    }

    private static void noteIgnoredFields(String field, CheckSpec check, FieldParser parser) {
        Map<String, Boolean> isSet = new LinkedHashMap<>();
        isSet.put("initialStatus", check.initialStatus() != null);
        isSet.put("onUpdate", check.onUpdate() != null);
        isSet.put("notes", !check.notes().isEmpty());
        isSet.forEach((name, given) -> {
            if (given) {
                parser.notice(field + "." + name, "is ignored, since the check only sets a tag");
            }
        });
    }
}

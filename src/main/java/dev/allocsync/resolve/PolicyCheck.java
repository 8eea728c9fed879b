package dev.allocsync.resolve;

import dev.allocsync.api.ServiceSpec;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Install;
import dev.allocsync.model.Policy;
import dev.allocsync.model.Problem;
import dev.allocsync.model.WorkloadKey;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds the mistakes of a policy at the start, since they would otherwise be those of every workload. */
public final class PolicyCheck {
    private PolicyCheck() {}

    /** Its message starts with the setting's name. */
    public static Optional<Problem> firstMistakeIn(Policy policy) {
        // Each is as long as a name can be.
        FieldParser parser = new FieldParser(
                new Install("c".repeat(32), CheckTargets.DEFAULT, Set.of(), policy),
                new WorkloadKey("n".repeat(63), "w".repeat(63)));
        parser.templates(ServiceTemplate.DEFAULT_TAGS, policy.defaultTags(), Template.Rule.ANY);
        ServiceTemplate.meta(ServiceTemplate.DEFAULT_META, policy.defaultMeta(), parser);
        parser.unless(
                policy.defaultMeta().size() <= ServiceSpec.MAX_META,
                ServiceTemplate.DEFAULT_META,
                "has more than " + ServiceSpec.MAX_META + " pairs");
        Map.of(
                        ServiceTemplate.DEFAULT_TAGS, policy.defaultTags(),
                        ServiceTemplate.DEFAULT_META, policy.defaultMeta().values())
                .forEach((setting, texts) -> parser.unless(
                        texts.stream().noneMatch(text -> text.replace("$$(", "").contains("$(port.")),
                        setting,
                        "cannot use $(port.LABEL), which would refuse every allocation without that port"));
        policy.serviceNames().forEach((namespace, patterns) -> AllowedNames.expand(namespace, patterns, parser));
        return parser.problems().stream().findFirst();
    }
}

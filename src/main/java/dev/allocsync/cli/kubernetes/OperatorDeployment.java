package dev.allocsync.cli.kubernetes;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import dev.allocsync.cli.settings.Setting;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import java.util.List;
import java.util.Optional;

/** A Deployment that runs the operator. It is known by its container, since the chart's labels and names can be changed. */
public record OperatorDeployment(Deployment resource, Container container) {
    static Optional<OperatorDeployment> of(Deployment resource) {
        return resource.getSpec().getTemplate().getSpec().getContainers().stream()
                .filter(one -> one.getArgs().contains("run"))
                .filter(one ->
                        one.getEnv().stream().anyMatch(env -> env.getName().startsWith("ALLOCSYNC_")))
                .findFirst()
                .map(container -> new OperatorDeployment(resource, container));
    }

    public String namespace() {
        return resource.getMetadata().getNamespace();
    }

    public PodSpec pod() {
        return resource.getSpec().getTemplate().getSpec();
    }

    /** Empty unless the Deployment spells its value out. */
    public String variable(Setting setting) {
        return container.getEnv().stream()
                .filter(one -> one.getName().equals(setting.variable()))
                .map(one -> Strings.nullToEmpty(one.getValue()))
                .findFirst()
                .orElse("");
    }

    /** @param namespace empty for any */
    boolean watches(String namespace) {
        List<String> listed =
                Splitter.on(',').trimResults().omitEmptyStrings().splitToList(variable(Setting.NAMESPACES));
        return namespace.isEmpty() || listed.isEmpty() || listed.contains(namespace);
    }

    boolean hasReadyPod() {
        return resource.getStatus() != null
                && requireNonNullElse(resource.getStatus().getReadyReplicas(), 0) > 0;
    }

    @Override
    public String toString() {
        return "the Deployment " + namespace() + "/" + resource.getMetadata().getName();
    }
}

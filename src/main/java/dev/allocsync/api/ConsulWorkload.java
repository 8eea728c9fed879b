package dev.allocsync.api;

import static java.util.stream.Collectors.toSet;

import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.Set;
import java.util.stream.Stream;

@Group("allocsync.dev")
@Version("v1")
@Plural("consulworkloads")
@ShortNames("cwl")
public final class ConsulWorkload extends CustomResource<WorkloadSpec, WorkloadStatus> implements Namespaced {
    public static final String FINALIZER = "allocsync.dev/deregister";

    private static final long serialVersionUID = 1;

    @Override
    protected WorkloadSpec initSpec() {
        return WorkloadSpec.EMPTY;
    }

    @Override
    protected WorkloadStatus initStatus() {
        return WorkloadStatus.UNSEEN;
    }

    /** The status has the names that come from variables, and those that an edit has left behind. */
    public Set<String> serviceNames() {
        return Stream.concat(
                        getStatus().services().stream().map(WorkloadStatus.ServiceCounts::name),
                        getSpec().services().stream().map(ServiceSpec::name).filter(name -> !name.contains("$(")))
                .collect(toSet());
    }
}

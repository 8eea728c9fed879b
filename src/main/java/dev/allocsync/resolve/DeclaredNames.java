package dev.allocsync.resolve;

import com.google.common.base.Ascii;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Install;
import dev.allocsync.model.WorkloadKey;
import java.util.HashMap;
import java.util.Map;

/**
 * The service names of a spec, as far as they can be told without its allocations.
 *
 * @param constant whether each is shared, by its name in lower case
 * @param sharesOthers whether a service whose name differs between allocations is shared
 */
public record DeclaredNames(Map<String, Boolean> constant, boolean sharesOthers) {
    public static DeclaredNames in(Install install, WorkloadKey workload, WorkloadSpec spec) {
        FieldParser parser = new FieldParser(install, workload);
        Map<String, Boolean> constant = new HashMap<>();
        boolean sharesOthers = false;
        for (ServiceSpec service : spec.services()) {
            String name = parser.template("name", service.name(), Template.Rule.ANY)
                    .constant()
                    .orElse(null);
            if (name == null) {
                sharesOthers |= service.shared();
            } else {
                constant.merge(Ascii.toLowerCase(name), service.shared(), Boolean::logicalOr);
            }
        }
        return new DeclaredNames(Map.copyOf(constant), sharesOthers);
    }

    public boolean shares(String lowerCaseName) {
        return constant.getOrDefault(lowerCaseName, sharesOthers);
    }
}

package dev.allocsync.cli.status;

import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.AclRule;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Inspection;
import dev.allocsync.consul.ListedInstance;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads one name from Consul, and needs no Kubernetes.
 *
 * @param trial null to probe nothing
 */
record ServiceStatus(
        String service, Settings settings, @Nullable TcpTrial trial) {
    ServiceReport read(Consumer<String> warn) throws IOException {
        try (ConsulClient consul = settings.reader(settings.consul())) {
            AclRule name = AclRule.Resource.SERVICE.named(service, AclRule.Level.READ);
            AclRule nodes = AclRule.Resource.NODE.startingWith("", AclRule.Level.READ);
            List<AclRule> lacking = new Inspection(consul).lacking(List.of(name, nodes));
            if (lacking.contains(name)) {
                throw new BadSetting(
                        "--service: Consul hides that name; set CONSUL_HTTP_TOKEN to a token with " + name);
            }
            if (lacking.contains(nodes)) {
                warn.accept("Consul hides the instances on nodes that this token may not read; all need " + nodes);
            }
            ServiceReport report = ServiceReport.of(service, ListedInstance.read(consul, Set.of(service)), trial);
            long untried = report.instances().stream()
                    .filter(one -> one.isInDns() && one.probe() == TcpTrial.Outcome.UNTRIED)
                    .count();
            if (trial != null && untried > 0) {
                warn.accept(untried + " of the instances that consumers get could not be tried");
            }
            return report;
        } catch (ConsulFailure failure) {
            throw new BadSetting("--service: Consul cannot be read. Check CONSUL_HTTP_ADDR and CONSUL_HTTP_TOKEN: "
                    + failure.getMessage());
        }
    }
}

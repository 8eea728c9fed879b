package dev.allocsync.cli.check;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.allocsync.consul.AclRule;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Inspection;
import dev.allocsync.consul.InstallNode;
import dev.allocsync.consul.catalog.CatalogRecords;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Looks at the other installs that share this Consul. */
record PeersCheck(ConsulClient consul, Inspection inspection) {
    /** @param listed those that the settings name */
    Finding of(Optional<String> ownId, List<String> listed) throws ConsulFailure {
        Set<String> shown =
                InstallNode.list(consul).stream().map(InstallNode::clusterId).collect(toSet());
        List<Finding> findings = new ArrayList<>();
        for (String id : new TreeSet<>(Sets.union(shown, Set.copyOf(listed)))) {
            if (!ownId.equals(Optional.of(id))) {
                findings.add(
                        shown.contains(id)
                                ? of(id)
                                : Finding.warning(
                                        "Consul shows no node of " + Text.quote(id),
                                        "If that install is gone, take it out of ALLOCSYNC_PEERS"));
            }
        }
        return findings.isEmpty() ? Finding.ok("the token sees no other install") : Finding.of(findings);
    }

    private Finding of(String id) throws ConsulFailure {
        FirstNode node = new CatalogRecords(consul).read(id);
        if (!node.idsOf(FirstNode.DARK).isEmpty()) {
            return Finding.failed(
                    "nobody runs " + Text.quote(id),
                    "Start its operator. If it is gone for good: allocsync purge --cluster-id " + id);
        }
        List<AclRule> lacking =
                inspection.lacking(Policy.nodesOf(id, true, AclRule.Level.WRITE).toList());
        return lacking.isEmpty()
                ? Finding.ok(Text.quote(id) + " can be guarded")
                : Finding.warning(Text.quote(id) + " cannot be guarded", "To guard a peer, add to the token's policy:")
                        .withCures(lacking.stream().map(AclRule::toString));
    }
}

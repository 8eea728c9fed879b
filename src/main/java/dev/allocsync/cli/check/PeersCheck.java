package dev.allocsync.cli.check;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.allocsync.cli.settings.Mode;
import dev.allocsync.consul.AclRule;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Inspection;
import dev.allocsync.consul.InstallNode;
import dev.allocsync.consul.catalog.CatalogRecords;
import dev.allocsync.model.Peers;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Looks at the other installs that share this Consul. */
record PeersCheck(ConsulClient consul, Inspection inspection, Peers peers) {
    Finding of(Optional<String> ownId, Mode mode) throws ConsulFailure {
        Set<String> shown =
                InstallNode.list(consul).stream().map(InstallNode::clusterId).collect(toSet());
        List<Finding> findings = new ArrayList<>();
        for (String id : new TreeSet<>(Sets.union(shown, Set.copyOf(peers.listed())))) {
            if (!ownId.equals(Optional.of(id))) {
                findings.add(
                        shown.contains(id)
                                ? of(id)
                                : Finding.warning(
                                        "Consul shows no node of " + Text.quote(id),
                                        "If that install is gone, take it out of ALLOCSYNC_PEERS"));
            } else if (!mode.hasCatalogNodes() && shown.contains(id) && isRunByNobody(id)) {
                findings.add(Finding.failed(
                        "nobody follows the catalog nodes that this install had in another mode",
                        "Remove them: allocsync purge --mode catalog"));
            }
        }
        return findings.isEmpty() ? Finding.ok("the token sees no other install") : Finding.of(findings);
    }

    private Finding of(String id) throws ConsulFailure {
        if (isRunByNobody(id)) {
            return Finding.failed(
                    "nobody runs " + Text.quote(id),
                    "Start its operator. If it is gone for good: allocsync purge --cluster-id " + id);
        }
        if (!peers.isAll() && !peers.listed().contains(id)) {
            return Finding.ok(Text.quote(id) + " is not guarded, as ALLOCSYNC_PEERS says");
        }
        List<AclRule> lacking =
                inspection.lacking(Policy.nodesOf(id, true, AclRule.Level.WRITE).toList());
        if (lacking.isEmpty()) {
            return Finding.ok(Text.quote(id) + " can be guarded");
        }
        // By default the token's rules choose the peers, and the other install may be another team's.
        return peers.isAll()
                ? Finding.ok(Text.quote(id) + " is not guarded, since the token may not write its nodes")
                : Finding.warning(Text.quote(id) + " cannot be guarded", "To guard a peer, add to the token's policy:")
                        .withCures(lacking.stream().map(AclRule::toString));
    }

    private boolean isRunByNobody(String id) throws ConsulFailure {
        FirstNode node = new CatalogRecords(consul).read(id);
        return node.isUnattended() || !node.idsOf(FirstNode.DARK).isEmpty();
    }
}

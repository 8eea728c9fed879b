package dev.allocsync.resolve;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.allocsync.model.Check;
import dev.allocsync.model.Fingerprint;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Mistake;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Gives the checks of one instance their names and IDs. */
final class CheckList {
    private CheckList() {}

    static void requireDistinctNames(List<CheckTemplate> checks, Mistakes mistakes) {
        Set<String> seen = new HashSet<>();
        for (CheckTemplate check : checks) {
            check.name()
                    .constant()
                    .filter(name -> !name.isEmpty())
                    .ifPresent(name -> mistakes.unless(
                            seen.add(name),
                            check.field() + ".name",
                            "another check of the service is named " + Text.quote(name)));
        }
    }

    static List<Check> resolve(
            List<CheckTemplate> templates, String instanceId, Scope scope, ServiceTemplate.Place place) {
        List<String> given = templates.stream()
                .map(template -> template.name().expand(scope))
                .toList();
        Set<String> names = new HashSet<>(given);
        Multiset<String> hashes = HashMultiset.create();
        List<Check> checks = new ArrayList<>();
        for (int i = 0; i < templates.size(); i++) {
            CheckTemplate template = templates.get(i);
            String name = given.get(i);
            if (!name.isEmpty() && given.indexOf(name) < i) {
                throw Mistake.on(
                        scope.allocation(),
                        template.field() + ".name",
                        "gives " + Text.quote(name) + ", the name of another check");
            }
            Probe.Periodic probe = template.probe(scope, place);
            // A made-up name stays out of the hash: it shifts when an earlier check is removed.
            String hash = fingerprint(name, probe, place)
                    .with("fragment", template.fragment())
                    .hash();
            int twins = hashes.add(hash, 1);
            String id = Marks.checkId(
                    instanceId,
                    twins == 0
                            ? hash
                            : new Fingerprint()
                                    .with("twin", hash)
                                    .with("ordinal", twins, 0)
                                    .hash());
            checks.add(
                    template.check(id, name.isEmpty() ? freeName(template.typeWord() + " check", names) : name, probe));
        }
        return checks;
    }

    private static String freeName(String stem, Set<String> taken) {
        String name = stem;
        for (int ordinal = 2; !taken.add(name); ordinal++) {
            name = stem + " " + ordinal;
        }
        return name.intern();
    }

    private static Fingerprint fingerprint(String name, Probe.Periodic probe, ServiceTemplate.Place place) {
        Schedule schedule = probe.schedule();
        Fingerprint print = new Fingerprint()
                .with("name", name)
                .with("interval", schedule.interval().toNanos(), CheckTemplate.INTERVAL.toNanos())
                .with("timeout", schedule.timeout().toNanos(), CheckTemplate.TIMEOUT.toNanos())
                .with("successBeforePassing", Math.max(schedule.successBeforePassing(), 1), 1)
                .with("failuresBeforeWarning", schedule.hasWarningStage() ? schedule.failuresBeforeWarning() : 0, 0)
                .with("failuresBeforeCritical", Math.max(schedule.failuresBeforeCritical(), 1), 1);
        if (probe instanceof Probe.Http http) {
            return withTls(print.with("http", http.target().authority()), http.tls())
                    .with("method", http.method(), "GET")
                    .with("path", http.path(), "/")
                    .with("header", http.headers(), values -> values)
                    .with("body", http.body())
                    .with("disableRedirects", http.disableRedirects());
        }
        if (probe instanceof Probe.Grpc grpc) {
            return withTls(print.with("grpc", grpc.target().authority()), grpc.tls())
                    .with("grpcService", grpc.service());
        }
        if (probe instanceof Probe.Script script) {
            // With the place, so that a Pod that returns at another address inherits no status.
            return print.with("script", script.command())
                    .with("container", script.container())
                    .with("address", place.address())
                    .with("port", place.port(), 0);
        }
        return print.with("tcp", ((Probe.Tcp) probe).target().authority());
    }

    private static Fingerprint withTls(Fingerprint print, Probe.Tls tls) {
        return print.with("tls", tls.enabled())
                .with("tlsSkipVerify", tls.enabled() && tls.skipVerify())
                .with("tlsServerName", tls.serverName());
    }
}

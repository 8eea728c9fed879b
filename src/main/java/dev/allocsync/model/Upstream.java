package dev.allocsync.model;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.api.UpstreamSpec;
import dev.allocsync.api.WorkloadSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A Consul service that a workload offers as a Service.
 *
 * @param field where the spec defines it, for messages
 */
public record Upstream(String field, Query query, String name, int port) {
    public static final Problem OFF =
            new Problem(Reason.FEATURE_DISABLED, "upstreams: no Service is made; add upstreams to ALLOCSYNC_FEATURES");

    private static final Pattern SERVICE_NAME = Pattern.compile("[a-z]([a-z0-9-]{0,61}[a-z0-9])?");
    private static final int USUAL_PORT = 80;

    /** What is asked of Consul. An empty tag or datacenter is none. */
    public record Query(String service, String tag, String datacenter) {}

    /** The upstreams that can be made, and why the others cannot. */
    public record Listed(List<Upstream> valid, List<Problem> problems) {}

    /** For one whose Service has no endpoint. */
    public String whyEmpty(int skipped) {
        String subject = Text.quote(query.service())
                + (query.tag().isEmpty() ? "" : " with the tag " + Text.quote(query.tag()))
                + (query.datacenter().isEmpty() ? "" : " in the datacenter " + Text.quote(query.datacenter()));
        return skipped == 0
                ? "Consul has no instance of " + subject + " that passes or warns; check the name, and its health"
                : "each instance of " + subject + " has a host name, a loopback or link-local address, or no port";
    }

    public static Listed listedIn(WorkloadSpec spec) {
        List<Upstream> all = IntStream.range(0, spec.upstreams().size())
                .mapToObj(i -> of(spec.upstreams().get(i), i))
                .toList();
        ListMultimap<String, Upstream> byName = Multimaps.index(all, Upstream::name);
        List<Upstream> valid = new ArrayList<>();
        List<Problem> problems = new ArrayList<>();
        for (Upstream upstream : all) {
            List<Upstream> namesakes = byName.get(upstream.name());
            String field = upstream.field() + ".name";
            if (!SERVICE_NAME.matcher(upstream.name()).matches()) {
                problems.add(Problem.invalid(
                        field, "is needed, as " + Text.quote(upstream.name()) + " cannot name a Service"));
            } else if (namesakes.size() == 1) {
                valid.add(upstream);
            } else if (!namesakes.get(0).equals(upstream)) {
                problems.add(Problem.invalid(
                        field,
                        Text.quote(upstream.name()) + " is also the Service of "
                                + namesakes.get(0).field() + "; give each its own name"));
            }
        }
        return new Listed(valid, problems);
    }

    private static Upstream of(UpstreamSpec spec, int index) {
        String service = Ascii.toLowerCase(spec.service());
        return new Upstream(
                "upstreams[" + index + "]",
                new Query(spec.service(), spec.tag(), spec.datacenter()),
                spec.name().isEmpty() ? service : spec.name(),
                requireNonNullElse(spec.port(), USUAL_PORT));
    }
}

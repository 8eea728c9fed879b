package dev.allocsync.cli.plan;

import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Judges manifests with the operator's own code, and with {@link Live} compares them with Consul. */
public final class Preview {
    private final Install install;
    private final IdentityRule identities;
    private final String defaultNamespace;
    private final List<Manifest> manifests = new ArrayList<>();
    private final List<Diagnostic> errors = new ArrayList<>();
    private final List<Diagnostic> warnings = new ArrayList<>();
    private boolean empty = true;

    public Preview(Install install, IdentityRule identities, String defaultNamespace) {
        this.identities = identities;
        this.install = install;
        this.defaultNamespace = defaultNamespace;
    }

    void read(InputFile source) {
        try {
            Document.parse(source.text()).forEach(document -> add(source.name(), document));
        } catch (UnreadableFile unreadable) {
            errors.add(Diagnostic.of(source.name(), unreadable));
        } catch (OutOfMemoryError full) {
            errors.add(Diagnostic.of(
                    source.name(), new UnreadableFile("does not fit in memory; split it, or raise java's -Xmx")));
        }
    }

    public void add(String file, Document document) {
        empty = false;
        if (Manifest.isMeant(document.tree())) {
            manifests.add(new Manifest(file, document, defaultNamespace));
        }
    }

    /** Ends the preview. Without {@code live} it needs neither a cluster nor Consul. */
    public Report report(@Nullable Live live) {
        Map<WorkloadKey, Manifest> last = new HashMap<>();
        manifests.forEach(manifest -> last.put(manifest.key(), manifest));
        List<Report.Workload> workloads = new ArrayList<>();
        for (Manifest manifest : manifests) {
            Manifest winner = last.getOrDefault(manifest.key(), manifest);
            boolean applies = winner.equals(manifest);
            if (!applies && !manifest.key().name().isEmpty()) {
                warnings.add(manifest.diagnostic(
                        "", "is defined again at " + winner.file() + ":" + winner.line() + ", which replaces this"));
            }
            workloads.add(judge(manifest, applies && manifest.isAdmitted() ? live : null));
        }
        if (empty && errors.isEmpty()) {
            // Most likely the command before it in a pipe has failed.
            errors.add(Diagnostic.general("the input is empty"));
        } else if (manifests.isEmpty() && errors.isEmpty()) {
            warnings.add(Diagnostic.general("the input holds no ConsulWorkload"));
        }
        if (live == null) {
            return new Report(errors.isEmpty(), workloads, errors, warnings, null);
        }
        live.leftOut(last.keySet(), defaultNamespace, errors.isEmpty())
                .ifPresent(warning -> warnings.add(Diagnostic.general(warning)));
        return new Report(errors.isEmpty(), workloads, errors, warnings, live.differences());
    }

    private Report.Workload judge(Manifest manifest, @Nullable Live live) {
        WorkloadKey key = manifest.key();
        WorkloadSpec spec = manifest.spec().orElse(null);
        Desired desired = Desired.NOTHING;
        Report.PerAllocation perAllocation = null;
        if (spec != null) {
            Resolver resolver = new Resolver(install, key, spec);
            boolean needsCluster = spec.podSelector() != null || spec.serviceRef() != null;
            desired = needsCluster && live != null
                    ? live.resolveInCluster(key, spec, resolver)
                    : resolver.resolve(manifest.listedAllocations(spec));
            for (Problem problem : upstreamProblems(spec)) {
                desired = desired.with(problem);
            }
            perAllocation =
                    needsCluster && live == null && manifest.isAdmitted() ? Report.PerAllocation.in(spec) : null;
        }
        Optional<Problem> refusal = Optional.ofNullable(spec).flatMap(identities::refusalOf);
        if (refusal.isPresent()) {
            desired = desired.with(refusal.get());
        } else if (live != null) {
            desired = live.compare(key, desired);
        }
        List<Diagnostic> found = manifest.errors(desired);
        errors.addAll(found);
        warnings.addAll(manifest.warnings(desired));
        List<Report.Shown> instances = !manifest.isAdmitted() || refusal.isPresent()
                ? List.of()
                : desired.allocations().stream()
                        .flatMap(resolved -> resolved.instances().stream()
                                .map(instance ->
                                        Report.Shown.of(resolved.allocation().name(), instance)))
                        .toList();
        return new Report.Workload(
                manifest.file(),
                manifest.line(),
                key.namespace(),
                key.name(),
                found.isEmpty(),
                instances,
                perAllocation);
    }

    private List<Problem> upstreamProblems(WorkloadSpec spec) {
        boolean off = !spec.upstreams().isEmpty() && !install.features().contains(Feature.UPSTREAMS);
        return off ? List.of(Upstream.OFF) : Upstream.listedIn(spec).problems();
    }
}

package dev.allocsync.cli.plan;

import com.google.common.collect.Iterables;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.controller.annotations.AnnotationParser;
import dev.allocsync.controller.annotations.Judgement;
import dev.allocsync.controller.annotations.SyncOptions;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Feature;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import dev.allocsync.model.Source;
import dev.allocsync.model.Upstream;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.resolve.Resolver;
import dev.allocsync.source.CachedService;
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
    private final SyncOptions options;
    private final OtherKinds others = new OtherKinds();
    private final List<Manifest> manifests = new ArrayList<>();
    private final List<Diagnostic> errors = new ArrayList<>();
    private final List<Diagnostic> warnings = new ArrayList<>();
    private boolean empty = true;

    public Preview(Install install, IdentityRule identities, String defaultNamespace) {
        this(install, identities, defaultNamespace, SyncOptions.DEFAULT);
    }

    Preview(Install install, IdentityRule identities, String defaultNamespace, SyncOptions options) {
        this.options = options;
        this.identities = identities;
        this.install = install;
        this.defaultNamespace = defaultNamespace;
    }

    void read(InputFile source) {
        try {
            Document.parse(source.text()).forEach(document -> add(source.name(), document));
        } catch (UnreadableFile unreadable) {
            errors.add(Diagnostic.of(source.name(), unreadable));
        }
    }

    public void add(String file, Document document) {
        empty = false;
        String namespace = document.tree().at("/metadata/namespace").asText("");
        WorkloadKey key = new WorkloadKey(
                namespace.isEmpty() ? defaultNamespace : namespace,
                document.tree().at("/metadata/name").asText(""));
        if (Manifest.isMeant(document.tree())) {
            manifests.add(new Manifest(file, document, key));
        } else {
            others.add(file, document, key);
        }
    }

    /** Ends the preview. Without {@code live} it needs neither a cluster nor Consul. */
    public Report report(@Nullable Live live) {
        Map<WorkloadKey, Manifest> last = new HashMap<>();
        manifests.forEach(manifest -> last.put(manifest.key(), manifest));
        if (install.features().contains(Feature.ANNOTATIONS)) {
            others.services()
                    .forEach(service -> workloadOf(service, last.get(service.key()))
                            .ifPresent(made -> {
                                manifests.add(made);
                                last.put(made.key(), made);
                            }));
        }
        List<Report.Workload> workloads = new ArrayList<>();
        for (Manifest manifest : manifests) {
            Manifest winner = last.getOrDefault(manifest.key(), manifest);
            boolean applies = winner.equals(manifest);
            if (!applies && !manifest.key().name().isEmpty()) {
                warnings.add(manifest.placed(Diagnostic.general(
                        "is defined again at " + winner.file() + ":" + winner.line() + ", which replaces this")));
            }
            workloads.add(judge(manifest, applies && manifest.isAdmitted() ? live : null));
        }
        warnings.addAll(others.shutGates(manifests, install.features().contains(Feature.ANNOTATIONS)));
        if (empty && errors.isEmpty()) {
            // Most likely the command before it in a pipe has failed.
            errors.add(Diagnostic.general("the input is empty"));
        } else if (manifests.isEmpty() && errors.isEmpty()) {
            boolean unjudged = !install.features().contains(Feature.ANNOTATIONS)
                    && others.services().stream().anyMatch(ServiceManifest::isAnnotated);
            warnings.add(Diagnostic.general("the input holds no ConsulWorkload"
                    + (unjudged ? "; add --features annotations to judge its annotated Services" : "")));
        }
        if (live == null) {
            return new Report(errors.isEmpty(), workloads, errors, warnings, null);
        }
        live.leftOut(last.keySet(), defaultNamespace, errors.isEmpty())
                .ifPresent(warning -> warnings.add(Diagnostic.general(warning)));
        return new Report(errors.isEmpty(), workloads, errors, warnings, live.differences());
    }

    /** @param namesake the input's workload of the Service's name */
    private Optional<Manifest> workloadOf(ServiceManifest manifest, @Nullable Manifest namesake) {
        List<Diagnostic> unquoted = manifest.unquotedAnnotations();
        errors.addAll(unquoted);
        Optional<CachedService> service = manifest.service();
        if (service.isEmpty() && manifest.isAnnotated() && unquoted.isEmpty()) {
            errors.add(manifest.diagnostic(
                    "", "is not a Service that Kubernetes would take; kubectl apply --dry-run=server says why"));
        }
        if (service.isEmpty() || !unquoted.isEmpty()) {
            return Optional.empty();
        }
        String namespace = manifest.key().namespace();
        Judgement judgement = new AnnotationParser(install, options)
                .judge(
                        namespace,
                        service.get(),
                        others.ingressesIn(namespace),
                        namesake == null ? null : namesake.resource().orElse(null));
        if (judgement instanceof Judgement.Refused refused) {
            Diagnostic cause = Diagnostic.parse(refused.message());
            errors.add(manifest.diagnostic(cause.field(), cause.message()));
        }
        // A namesake that is no conflict is a copy of what the operator made, and is judged itself.
        return judgement instanceof Judgement.Synced synced && namesake == null
                ? Optional.of(manifest.workload(synced.spec()))
                : Optional.empty();
    }

    private Report.Workload judge(Manifest manifest, @Nullable Live live) {
        WorkloadKey key = manifest.key();
        WorkloadSpec spec = manifest.spec().orElse(null);
        Desired desired = Desired.NOTHING;
        Report.PerAllocation perAllocation = null;
        List<Diagnostic> missingPorts = List.of();
        if (spec != null) {
            desired = resolve(manifest, spec, live);
            for (Problem problem : Iterables.concat(upstreamProblems(spec), sourceProblems(spec))) {
                desired = desired.with(problem);
            }
            missingPorts = others.missingPorts(install, key, spec);
            if (manifest.isAdmitted() && live == null) {
                perAllocation = Report.PerAllocation.in(spec).orElse(null);
                others.doubtAbout(key, spec).map(manifest::placed).ifPresent(warnings::add);
            }
        }
        Optional<Problem> refusal = Optional.ofNullable(spec).flatMap(identities::refusalOf);
        if (refusal.isPresent()) {
            desired = desired.with(refusal.get());
        } else if (live != null) {
            desired = live.compare(key, spec, desired);
        }
        List<Diagnostic> found = manifest.errors(desired, missingPorts);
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

    private Desired resolve(Manifest manifest, WorkloadSpec spec, @Nullable Live live) {
        Resolver resolver = new Resolver(install, manifest.key(), spec);
        if (live == null || !Source.of(spec).needsCluster()) {
            return resolver.resolve(manifest.listedAllocations(spec));
        }
        Desired found = live.resolveInCluster(manifest.key(), spec, resolver);
        List<Problem> rest = found.problems().stream()
                .filter(problem -> problem.reason() != Reason.SERVICE_NOT_FOUND)
                .toList();
        return rest.equals(found.problems())
                        || others.serviceOf(manifest.key(), spec).isEmpty()
                ? found
                : new Desired(
                        found.allocations(),
                        rest,
                        List.of(
                                "serviceRef.name: the Service is in the input but not yet in the cluster, so its instances are not listed"));
    }

    private List<Problem> sourceProblems(WorkloadSpec spec) {
        return Source.of(spec).refusalUnder(install.features()).stream().toList();
    }

    private List<Problem> upstreamProblems(WorkloadSpec spec) {
        boolean off = !spec.upstreams().isEmpty() && !install.features().contains(Feature.UPSTREAMS);
        return off ? List.of(Upstream.OFF) : Upstream.listedIn(spec).problems();
    }
}

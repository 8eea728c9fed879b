package dev.allocsync.cli.importer.nomad;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.Enums;
import dev.allocsync.api.CheckRestart;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.OnUpdate;
import dev.allocsync.cli.importer.output.Credentials;
import dev.allocsync.cli.importer.output.LeftOut;
import dev.allocsync.cli.importer.output.Names;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.Feature;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns one Nomad check into a workload's, with its service's defaults applied. */
final class CheckImport {
    private static final Job.Restart NO_RESTART = new Job.Restart(0, null, false);

    private final ServiceScope place;
    private final Job.Service service;
    private final Job.Check check;
    private final Notes notes;
    private final Variables variables;

    CheckImport(ServiceScope place, Job.Service service, Job.Check check, Notes notes) {
        this.place = place;
        this.service = service;
        this.check = check;
        this.notes = notes;
        this.variables = new Variables(place, notes);
    }

    /** @param names those of the service's checks so far */
    CheckSpec spec(String name, Set<String> names) throws LeftOut {
        CheckSpec.Type type = word("type", check.type(), CheckSpec.Type.class);
        if (type == null) {
            throw new LeftOut("it has no type");
        }
        boolean script = type.runsInPod();
        if (script && !place.forPods()) {
            throw new LeftOut("script checks work only on Pods");
        }
        IntOrString port = script ? null : variables.port(check.portLabel());
        ServiceImport.noteAddressMode(check.addressMode(), place, notes);
        notes.unread(check.others());
        Map<String, List<String>> header = new TreeMap<>();
        headers(false).forEach((key, values) -> header.put(key, variables.templates(values)));
        // A group's script runs with the environment of its task.
        Variables ofScript = place.group().tasks().stream()
                .filter(task -> task.name().equals(taskName()))
                .findFirst()
                .map(task -> new Variables(place.in(task), notes))
                .orElse(variables);
        boolean hasProtocol = switch (type) {
            case HTTP -> true;
            case TCP, GRPC, SCRIPT -> false;
        };
        OnUpdate onUpdate =
                word("on_update", check.onUpdate().isEmpty() ? service.onUpdate() : check.onUpdate(), OnUpdate.class);
        return CheckSpec.builder(type)
                .name(Names.claimForCheck(variables.template(name), names, notes))
                .interval(duration(check.interval()))
                .timeout(duration(check.timeout()))
                .port(port)
                .initialStatus(word("initial_status", check.initialStatus(), CheckSpec.Status.class))
                .onUpdate(onUpdate == OnUpdate.REQUIRE_HEALTHY ? null : onUpdate)
                .successBeforePassing(Math.max(check.successBeforePassing(), 0))
                .failuresBeforeWarning(Math.max(check.failuresBeforeWarning(), 0))
                .failuresBeforeCritical(Math.max(check.failuresBeforeCritical(), 0))
                .protocol(hasProtocol ? word("protocol", check.protocol(), CheckSpec.Protocol.class) : null)
                .path(variables.path(check.path()))
                .method(variables.constant(check.method()))
                .header(header)
                .body(check.body())
                .tlsSkipVerify(check.tlsSkipVerify())
                .tlsServerName(variables.constant(check.tlsServerName()))
                .grpcService(variables.constant(check.grpcService()))
                .grpcUseTLS(check.grpcUseTls())
                .command(ofScript.template(check.command()))
                .args(ofScript.templates(check.args()))
                .container(script ? container() : "")
                .checkRestart(restart())
                .notes(variables.template(check.notes()))
                .build();
    }

    /** The headers that {@link #spec} lacks. Only an HTTP check sends any. */
    Map<String, List<String>> credentials(CheckSpec.Type type) {
        return type == CheckSpec.Type.HTTP ? headers(true) : Map.of();
    }

    private Map<String, List<String>> headers(boolean credentials) {
        Map<String, List<String>> headers = new TreeMap<>();
        check.header().forEach((key, values) -> {
            String name = variables.constant(key);
            boolean secret =
                    Credentials.isHeader(name, values) || values.stream().anyMatch(variables::usesCredential);
            if (secret == credentials) {
                headers.put(name, values);
            }
        });
        return headers;
    }

    /** Where a script runs, if the job says. */
    private String taskName() {
        return Stream.of(place.taskName(), check.taskName(), service.taskName())
                .filter(task -> !task.isEmpty())
                .findFirst()
                .orElse("");
    }

    private String container() {
        String container = taskName().isEmpty() ? "" : Names.legal(taskName(), Names.LABEL_LENGTH);
        notes.add("the script runs in the Pod's "
                + (container.isEmpty() ? "default container" : "container " + Text.quote(container))
                + needs(Feature.EXEC));
        return container;
    }

    private @Nullable CheckRestart restart() {
        Job.Restart usual = requireNonNullElse(service.checkRestart(), NO_RESTART);
        Job.Restart own = requireNonNullElse(check.checkRestart(), NO_RESTART);
        int limit = own.limit() > 0 ? own.limit() : usual.limit();
        if (limit <= 0) {
            return null;
        }
        notes.add(
                place.forPods()
                        ? "check_restart evicts the whole Pod instead of restarting a task" + needs(Feature.RESTART)
                        : "check_restart restarts nothing on a listed allocation; it raises an Event and a metric");
        Long grace = own.grace() != null ? own.grace() : usual.grace();
        return new CheckRestart(
                limit,
                GoDuration.format(grace == null ? Duration.ofSeconds(1) : Duration.ofNanos(grace)),
                (own.ignoreWarnings() || usual.ignoreWarnings()) ? true : null);
    }

    private <E extends Enum<E>> @Nullable E word(String field, String given, Class<E> words) throws LeftOut {
        if (given.isEmpty()) {
            return null;
        }
        return Enums.getIfPresent(words, Ascii.toUpperCase(variables.constant(given)))
                .toJavaUtil()
                .orElseThrow(() -> new LeftOut(field + " = " + Text.quote(given) + " has no equivalent"));
    }

    private static String needs(Feature feature) {
        return "; that needs " + feature.word() + " in ALLOCSYNC_FEATURES and in the Pod's annotation "
                + Feature.CONSENT;
    }

    private static String duration(long nanos) {
        return nanos == 0 ? "" : GoDuration.format(Duration.ofNanos(nanos));
    }
}

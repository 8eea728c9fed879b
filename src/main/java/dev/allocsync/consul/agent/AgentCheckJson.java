package dev.allocsync.consul.agent;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.allocsync.model.Entry;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.MaintenanceCheck;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Schedule;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A check's definition for an agent. What is at its default is left out, so that an older agent accepts it. */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
record AgentCheckJson(
        @JsonProperty("CheckID") String checkId,
        String name,
        String status,
        String notes,
        @JsonProperty("TTL") @Nullable String ttl,
        @JsonUnwrapped @Nullable Timing timing,
        @JsonUnwrapped @Nullable Request request,
        @JsonProperty("TLSSkipVerify") boolean tlsSkipVerify,
        @JsonProperty("TLSServerName") String tlsServerName) {

    /** A status that the operator writes must outlast any absence of the operator. */
    static final String NEVER = "876000h";

    @JsonInclude(JsonInclude.Include.NON_DEFAULT)
    record Timing(
            String interval,
            String timeout,
            int successBeforePassing,
            int failuresBeforeWarning,
            int failuresBeforeCritical) {}

    /** The fields that say what the agent sends. */
    sealed interface Request {}

    record Tcp(@JsonProperty("TCP") String target) implements Request {}

    @JsonInclude(JsonInclude.Include.NON_DEFAULT)
    record Http(
            @JsonProperty("HTTP") String url,
            String method,
            Map<String, List<String>> header,
            String body,
            boolean disableRedirects)
            implements Request {}

    @JsonInclude(JsonInclude.Include.NON_DEFAULT)
    record Grpc(
            @JsonProperty("GRPC") String target,
            @JsonProperty("GRPCUseTLS") boolean useTls) implements Request {}

    static AgentCheckJson ttl(Entry.CheckState state) {
        return new AgentCheckJson(
                state.id(),
                state.name(),
                state.status().word(),
                MaintenanceCheck.hasId(state.id()) ? "" : state.notes(),
                NEVER,
                null,
                null,
                false,
                "");
    }

    static AgentCheckJson of(Entry.CheckState state, Probe probe) {
        if (!(probe instanceof Probe.Network network)) {
            return ttl(state);
        }
        Schedule schedule = network.schedule();
        Timing timing = new Timing(
                GoDuration.format(schedule.interval()),
                GoDuration.format(schedule.timeout()),
                schedule.successBeforePassing(),
                schedule.hasWarningStage() ? schedule.failuresBeforeWarning() : 0,
                schedule.failuresBeforeCritical());
        String authority = network.target().authority();
        Probe.Tls tls = network.match(new Probe.ByProtocol<>(tcp -> Probe.Tls.OFF, Probe.Http::tls, Probe.Grpc::tls));
        Request request = network.match(new Probe.ByProtocol<>(
                tcp -> new Tcp(authority),
                http -> new Http(
                        (tls.enabled() ? "https://" : "http://") + authority + http.path(),
                        http.method(),
                        http.headers(),
                        http.body(),
                        http.disableRedirects()),
                grpc -> new Grpc(
                        grpc.service().isEmpty() ? authority : authority + "/" + grpc.service(), tls.enabled())));
        return new AgentCheckJson(
                state.id(),
                state.name(),
                state.status().word(),
                state.notes(),
                null,
                timing,
                request,
                tls.skipVerify(),
                tls.serverName());
    }
}

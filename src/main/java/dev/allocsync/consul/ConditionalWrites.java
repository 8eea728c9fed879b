package dev.allocsync.consul;

import dev.allocsync.threads.Uptime;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Knows whether all servers agree on each entry's {@code ModifyIndex}. An old one that loads a snapshot makes up its own,
 * and would then refuse a conditional write that the leader takes. That was mended before 1.9.
 *
 * <p>Reading Consul's version takes rights that the smallest policy lacks. So either of two things that came with 1.9
 * counts as proof: a header, which costs nothing, and a route, which is asked only where the header is missing.
 */
final class ConditionalWrites {
    static final String ROUTE_OF_1_9 = "/v1/operator/autopilot/state";

    private static final Logger LOG = LoggerFactory.getLogger(ConditionalWrites.class);
    private static final Duration ANSWER_STANDS = Duration.ofMinutes(10);

    private final AtomicBoolean hasWarned = new AtomicBoolean();
    private volatile boolean areOn;
    private volatile long askAgainAt;
    private volatile String routeFailure = "";

    ConditionalWrites(MeterRegistry meters) {
        Gauge.builder("allocsync.consul.conditional.writes", this, writes -> writes.areOn ? 1 : 0)
                .description("1 once Consul is known to take conditional writes, on which fencing depends")
                .register(meters);
    }

    boolean areOn() {
        return areOn;
    }

    void turnOn() {
        areOn = true;
        if (hasWarned.getAndSet(false)) {
            LOG.info("Conditional writes and fencing are on");
        }
    }

    /** Only Consul's answer turns them off. An outage leaves them as they are. */
    void learnFrom(Token.Request<?> routeOf19) {
        if (Uptime.now() < askAgainAt) {
            return;
        }
        try {
            routeOf19.send();
            turnOn();
        } catch (ConsulFailure failure) {
            routeFailure = failure.getMessage();
            if (failure.isOutage() || failure.status() == 0) {
                return;
            }
            // An old Consul answers 404 whatever the token. A proxy's 403 lacks Consul's words.
            if (failure.says("Permission denied") || failure.isTokenGone()) {
                turnOn();
            } else {
                areOn = false;
            }
        }
        askAgainAt = Uptime.in(ANSWER_STANDS);
    }

    void warnIfOff() {
        if (!areOn && !hasWarned.getAndSet(true)) {
            LOG.warn(
                    "Conditional writes and fencing are off, so a late write can undo a newer one, and the leader exits when it"
                            + " cannot renew its Lease. Either Consul is older than 1.9, or a proxy drops the header"
                            + " X-Consul-Default-ACL-Policy and also blocks {}: {}",
                    ROUTE_OF_1_9,
                    routeFailure);
        }
    }
}

package dev.allocsync.controller;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.util.concurrent.RateLimiter;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.model.Text;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Uptime;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends Kubernetes Events from threads of its own. They are a courtesy, so one that cannot be sent is dropped. */
public final class Events {
    private static final Logger LOG = LoggerFactory.getLogger(Events.class);

    private final KubernetesClient client;
    /** With more than this waiting, normal Events give way for as long as further ones keep coming. */
    private static final int BURST = 50;

    private static final Duration REST = Duration.ofMillis(500);

    private final Lane news = new Lane("Normal", RateLimiter.create(25), sender());

    private final Lane warnings = new Lane("Warning", RateLimiter.create(250), sender());

    private volatile long lastNewsAt;

    private record Lane(String type, RateLimiter perSecond, ThreadPoolExecutor sender) {}

    public Events(KubernetesClient client) {
        this.client = client;
    }

    public void normal(HasMetadata about, String reason, String message) {
        send(about, news, reason, message);
    }

    public void warning(HasMetadata about, String reason, String message) {
        send(about, warnings, reason, message);
    }

    public void send(HasMetadata about, boolean isWarning, String reason, String message) {
        send(about, isWarning ? warnings : news, reason, message);
    }

    private void send(HasMetadata about, Lane lane, String reason, String message) {
        ObjectMeta metadata = about.getMetadata();
        String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
        Event event = new EventBuilder()
                .withNewMetadata()
                .withNamespace(metadata.getNamespace())
                .withName(CharMatcher.anyOf(".-").trimTrailingFrom(Ascii.truncate(metadata.getName(), 200, "")) + "."
                        + Long.toHexString(ThreadLocalRandom.current().nextLong()))
                .endMetadata()
                .withNewInvolvedObject()
                .withApiVersion(about.getApiVersion())
                .withKind(about.getKind())
                .withNamespace(metadata.getNamespace())
                .withName(metadata.getName())
                .withUid(metadata.getUid())
                .endInvolvedObject()
                .withType(lane.type())
                .withReason(reason)
                .withMessage(Text.cut(Text.oneLine(message), 1024))
                .withNewSource("allocsync", null)
                .withFirstTimestamp(now)
                .withLastTimestamp(now)
                .withCount(1)
                .build();
        lastNewsAt = lane.equals(news) ? Uptime.now() : lastNewsAt;
        lane.sender().execute(() -> {
            // While a thousand new workloads keep coming, they need the API server for their statuses first.
            if (lane.equals(news)
                    && lane.sender().getQueue().size() > BURST
                    && Uptime.now() - lastNewsAt < REST.toNanos()) {
                Uninterruptibles.sleepUninterruptibly(REST);
            }
            lane.perSecond().acquire();
            try {
                client.v1().events().resource(event).create();
            } catch (KubernetesClientException failure) {
                LOG.debug("Dropped an Event: {}", Text.causeOf(failure));
            }
        });
    }

    private static ThreadPoolExecutor sender() {
        return new ThreadPoolExecutor(
                1,
                1,
                0,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(2000),
                Daemons.named("events"),
                new ThreadPoolExecutor.DiscardOldestPolicy());
    }
}

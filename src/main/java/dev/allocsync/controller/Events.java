package dev.allocsync.controller;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import dev.allocsync.model.Text;
import dev.allocsync.threads.Daemons;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends Kubernetes Events from a thread of its own. They are a courtesy, so one that cannot be sent is dropped. */
public final class Events {
    private static final Logger LOG = LoggerFactory.getLogger(Events.class);

    private final KubernetesClient client;
    private final Executor sender = new ThreadPoolExecutor(
            1,
            1,
            0,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(2000),
            Daemons.named("events"),
            new ThreadPoolExecutor.DiscardOldestPolicy());

    public Events(KubernetesClient client) {
        this.client = client;
    }

    public void normal(HasMetadata about, String reason, String message) {
        send(about, "Normal", reason, message);
    }

    public void warning(HasMetadata about, String reason, String message) {
        send(about, "Warning", reason, message);
    }

    private void send(HasMetadata about, String type, String reason, String message) {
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
                .withType(type)
                .withReason(reason)
                .withMessage(Text.cut(message, 1024))
                .withNewSource("allocsync", null)
                .withFirstTimestamp(now)
                .withLastTimestamp(now)
                .withCount(1)
                .build();
        sender.execute(() -> {
            try {
                client.v1().events().resource(event).create();
            } catch (KubernetesClientException failure) {
                LOG.debug("Dropped an Event: {}", Text.causeOf(failure));
            }
        });
    }
}

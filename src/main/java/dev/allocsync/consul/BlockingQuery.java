package dev.allocsync.consul;

import com.google.common.util.concurrent.RateLimiter;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.threads.Daemons;
import dev.allocsync.threads.Pause;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** Repeats one blocking query under the operator's token, on a thread of its own, until it is closed. */
public final class BlockingQuery implements AutoCloseable {
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);

    private final ConsulClient client;
    private final String path;
    private final Map<String, String> query;
    private final RateLimiter rate;
    private final Handler onReply;
    private final Consumer<ConsulFailure> onFailure;
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile Runnable abort = () -> {};

    public interface Handler {
        void take(ConsulClient.Reply reply) throws ConsulFailure;
    }

    public BlockingQuery(
            ConsulClient client,
            String path,
            Map<String, String> query,
            double perSecond,
            Handler onReply,
            Consumer<ConsulFailure> onFailure) {
        this.client = client;
        this.path = path;
        this.query = query;
        this.rate = RateLimiter.create(perSecond);
        this.onReply = onReply;
        this.onFailure = onFailure;
    }

    public BlockingQuery start() {
        Daemons.start("watch", this::repeat);
        return this;
    }

    @Override
    public void close() {
        closed.countDown();
        abort.run();
    }

    private void repeat() {
        long index = 0;
        Pause pause = new Pause(LONGEST_PAUSE);
        while (!Uninterruptibles.awaitUninterruptibly(closed, pause.remaining())) {
            rate.acquire();
            try {
                index = ask(index);
                pause.restart(Duration.ZERO);
            } catch (ConsulFailure failure) {
                onFailure.accept(failure);
                index = 0;
                pause.backOff();
            }
        }
    }

    /**
     * Returns the index to wait on next. A server that has just started answers with part of its data, leader or not.
     * So the first answer comes from a consistent read, and any server may follow that for as long as the index rises.
     */
    private long ask(long index) throws ConsulFailure {
        Map<String, String> parameters = new TreeMap<>(query);
        parameters.put(index == 0 ? "consistent" : "stale", "");
        ConsulClient.Reply reply = client.watch(path, parameters, index, this::started);
        if (closed.getCount() == 0) {
            return index;
        }

        if (reply.index() < index && index > 1) {
            return 0;
        }
        onReply.take(reply);
        return reply.index();
    }

    private void started(Runnable abortIt) {
        abort = abortIt;
        if (closed.getCount() == 0) {
            abortIt.run();
        }
    }
}

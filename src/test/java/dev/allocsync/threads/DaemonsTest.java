package dev.allocsync.threads;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("It replaces the default uncaught-exception handler")
class DaemonsTest {
    private final BlockingQueue<Throwable> uncaught = new LinkedBlockingQueue<>();
    private final ScheduledExecutorService pool = Daemons.pool("test", 1);
    private final Error error = new StackOverflowError();
    private final RuntimeException exception = new IllegalStateException();
    private Thread.@Nullable UncaughtExceptionHandler usual;

    @BeforeEach
    void listen() {
        usual = Thread.getDefaultUncaughtExceptionHandler();
        Thread.setDefaultUncaughtExceptionHandler((thread, fault) -> uncaught.add(fault));
    }

    @AfterEach
    void restore() {
        pool.shutdownNow();
        Thread.setDefaultUncaughtExceptionHandler(usual);
    }

    @Test
    void anErrorInASerialTaskIsFatal() throws InterruptedException {
        new SerialTask(pool, () -> {
                    throw error;
                })
                .ask();

        assertThat(uncaught.poll(30, SECONDS)).isSameAs(error);
    }

    @Test
    void aSerialTaskGoesOnAfterAnException() throws InterruptedException {
        Semaphore runs = new Semaphore(0);
        SerialTask task = new SerialTask(pool, () -> {
            runs.release();
            throw exception;
        });

        for (int run = 0; run < 2; run++) {
            task.ask();
            assertThat(runs.tryAcquire(20, SECONDS)).isTrue();
        }
        assertThat(uncaught).isEmpty();
    }

    @Test
    void whateverATaskOfAPoolThrowsIsFatal() throws InterruptedException {
        Runnable failing = () -> {
            throw exception;
        };

        pool.execute(failing);
        Future<?> unusedOnce = pool.schedule(failing, 1, MILLISECONDS);
        Future<?> unusedRepeated = pool.scheduleWithFixedDelay(failing, 0, 1, MILLISECONDS);

        for (int task = 0; task < 3; task++) {
            assertThat(uncaught.poll(30, SECONDS)).isSameAs(exception);
        }
    }

    @Test
    void aRepeatedTaskThatRunsAndIsCancelledIsNoFailure() throws InterruptedException {
        Semaphore runs = new Semaphore(0);
        Future<?> repeated = pool.scheduleWithFixedDelay(runs::release, 0, 1, MILLISECONDS);
        assertThat(runs.tryAcquire(3, 30, SECONDS)).isTrue();

        repeated.cancel(false);
        pool.shutdown();

        assertThat(pool.awaitTermination(30, SECONDS)).isTrue();
        assertThat(uncaught).isEmpty();
    }

    @Test
    void aChainThatFailsIsFatalAndOneThatIsCancelledIsNot() {
        CompletableFuture<Void> cancelled = new CompletableFuture<>();
        Daemons.fatalIfFails(cancelled.thenRun(() -> {}));
        cancelled.cancel(false);
        Daemons.fatalIfFails(CompletableFuture.completedFuture("done").thenRun(() -> {
            throw error;
        }));

        assertThat(uncaught).containsExactly(error);
    }
}

package dev.allocsync.threads;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Background threads. They never keep the process alive, so shutdown waits only for what it chooses to. Whatever their
 * work throws goes to the uncaught-exception handler, which ends the operator: a future would keep it, and tell nobody.
 */
public final class Daemons {
    private Daemons() {}

    /** @param name a {@code %d} in it numbers the threads */
    public static ThreadFactory named(String name) {
        return new ThreadFactoryBuilder().setDaemon(true).setNameFormat(name).build();
    }

    public static void start(String name, Runnable work) {
        named(name).newThread(work).start();
    }

    /** Threads that exist only while there is work. A task that throws is fatal. After shutdown it drops what it is given. */
    public static ScheduledExecutorService pool(String name, int threads) {
        ScheduledThreadPoolExecutor pool =
                new ScheduledThreadPoolExecutor(threads, named(name + "-%d"), new ThreadPoolExecutor.DiscardPolicy()) {
                    @Override
                    protected void afterExecute(Runnable task, @Nullable Throwable unused) {
                        if (task instanceof Future<?> future && future.isDone() && !future.isCancelled()) {
                            try {
                                Futures.getDone(future);
                            } catch (ExecutionException failure) {
                                fatal(failure);
                            }
                        }
                    }
                };
        pool.setRemoveOnCancelPolicy(true);
        pool.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
        pool.setKeepAliveTime(1, TimeUnit.MINUTES);
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** Waits for a function that blocks to be applied to every item. The results are in the items' order. */
    public static <T, R> List<R> map(String name, int threads, List<T> items, Function<T, R> function) {
        ExecutorService pool = Executors.newFixedThreadPool(threads, named(name + "-%d"));
        try {
            List<Future<R>> results = items.stream()
                    .map(item -> pool.submit(() -> function.apply(item)))
                    .toList();
            return results.stream().map(Futures::getUnchecked).toList();
        } finally {
            pool.shutdown();
        }
    }

    /** For the end of a chain that nobody waits for. Cancelling it is no failure. */
    public static void fatalIfFails(CompletionStage<?> stage) {
        stage.whenComplete((result, fault) -> {
            if (fault != null && !(unwrapped(fault) instanceof CancellationException)) {
                fatal(fault);
            }
        });
    }

    /** Treats the fault as if it had ended this thread. For a library's thread, which would swallow it. */
    public static void fatal(Throwable fault) {
        Thread thread = Thread.currentThread();
        thread.getUncaughtExceptionHandler().uncaughtException(thread, unwrapped(fault));
    }

    private static Throwable unwrapped(Throwable fault) {
        Throwable cause = fault.getCause();
        return cause != null && (fault instanceof CompletionException || fault instanceof ExecutionException)
                ? cause
                : fault;
    }
}

package dev.allocsync.threads;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.util.concurrent.ThreadFactory;

/** Background threads. They never keep the process alive, so shutdown waits only for what it chooses to. */
public final class Daemons {
    private Daemons() {}

    /** @param name a {@code %d} in it numbers the threads */
    public static ThreadFactory named(String name) {
        return new ThreadFactoryBuilder().setDaemon(true).setNameFormat(name).build();
    }

    public static void start(String name, Runnable work) {
        named(name).newThread(work).start();
    }
}

package dev.allocsync.sync;

import dev.allocsync.model.WorkloadKey;
import dev.allocsync.threads.Uptime;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Guards all that other threads have to tell the sync loop. Only the latest word on each workload is kept. */
final class Mailbox {
    private Mail mail = new Mail();
    private boolean hasMail;

    static final class Mail {
        final Map<WorkloadKey, Declaration> declarations = new LinkedHashMap<>();
        final Set<WorkloadKey> probed = new HashSet<>();
        final Set<WorkloadKey> orphans = new HashSet<>();
        boolean healthChanged;
        boolean hostsChanged;
    }

    synchronized void post(Consumer<Mail> news) {
        news.accept(mail);
        hasMail = true;
        notifyAll();
    }

    synchronized void awaitTaken() throws InterruptedException {
        while (hasMail) {
            wait();
        }
    }

    /** Takes what has come, waiting until that {@link Uptime} at most for something to come. */
    synchronized Mail take(long until) throws InterruptedException {
        while (!hasMail && Uptime.now() < until) {
            TimeUnit.NANOSECONDS.timedWait(this, until - Uptime.now());
        }
        Mail taken = mail;
        mail = new Mail();
        hasMail = false;
        notifyAll();
        return taken;
    }
}

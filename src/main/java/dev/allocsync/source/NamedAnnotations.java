package dev.allocsync.source;

import dev.allocsync.model.Problem;
import dev.allocsync.model.Reason;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The annotations that one workload's variables name, and the objects of which a cache is to keep them. */
final class NamedAnnotations<V> {
    private static final Problem UNREAD = new Problem(Reason.PROGRESSING, "reading the annotations");

    final Set<String> keys;
    final Predicate<V> selects;

    private final Runnable wake;
    private final Consumer<NamedAnnotations<V>> onClose;
    private volatile boolean areCached = true;

    NamedAnnotations(Set<String> keys, Predicate<V> selects, Runnable wake, Consumer<NamedAnnotations<V>> onClose) {
        this.keys = keys;
        this.selects = selects;
        this.wake = wake;
        this.onClose = onClose;
    }

    boolean areCached() {
        return areCached;
    }

    /** Some of its objects were cached before it was named. */
    void noteMissing() {
        areCached = false;
    }

    void noteCached() {
        areCached = true;
        wake.run();
    }

    /** The source, but unknown until the cache has these annotations. Closing it lets go of them. */
    AllocationSource before(AllocationSource source) {
        return new AllocationSource() {
            @Override
            public Found read(boolean all) {
                boolean wereCached = areCached;
                Found found = source.read(all);
                return wereCached || !found.known() ? found : Found.unknown(UNREAD);
            }

            @Override
            public int starting() {
                return source.starting();
            }

            @Override
            public void close() {
                source.close();
                onClose.accept(NamedAnnotations.this);
            }
        };
    }
}

package dev.allocsync.source;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Supplier;

/** Guards which source has read which objects, so that a change wakes only those it concerns. */
final class Dependents {
    private final SetMultimap<Name, Reader> readers = HashMultimap.create();

    private record Name(Class<?> kind, String namespace, String name) {}

    /** What one source has read. */
    final class Reader {
        private final Runnable wake;
        private final Set<Name> read = new HashSet<>();

        Reader(Runnable wake) {
            this.wake = wake;
        }

        /** Call it before the object is read, so that no change falls between the two. */
        void dependOn(Class<?> kind, String namespace, String name) {
            Name object = new Name(kind, namespace, name);
            synchronized (readers) {
                read.add(object);
                readers.put(object, this);
            }
        }

        void forgetAll() {
            synchronized (readers) {
                read.forEach(object -> readers.remove(object, this));
                read.clear();
            }
        }
    }

    void changed(Class<?> kind, String namespace, String name) {
        wake(() -> readers.get(new Name(kind, namespace, name)));
    }

    void wakeAll() {
        wake(readers::values);
    }

    private void wake(Supplier<Collection<Reader>> which) {
        Set<Reader> due;
        synchronized (readers) {
            due = Set.copyOf(which.get());
        }
        due.forEach(reader -> reader.wake.run());
    }
}

package dev.allocsync.source;

import com.google.common.collect.Sets;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Estimates the heap that a view takes. It walks records, so that it cannot miss a field that is added to one. */
final class ViewSize {
    private static final int OBJECT_BYTES = 40;
    private static final int SLOT_BYTES = 8;

    private static final ClassValue<List<Method>> ACCESSORS = new ClassValue<>() {
        @Override
        protected List<Method> computeValue(Class<?> type) {
            List<Method> accessors = Stream.of(type.getRecordComponents())
                    .map(RecordComponent::getAccessor)
                    .toList();
            accessors.forEach(accessor -> accessor.setAccessible(true));
            return accessors;
        }
    };

    private final Set<Object> seen = Sets.newIdentityHashSet();
    private long bytes;

    private ViewSize() {}

    static long of(Object view) {
        ViewSize size = new ViewSize();
        size.add(view);
        return size.bytes;
    }

    private void add(@Nullable Object part) {
        bytes += SLOT_BYTES;
        if (part == null || !seen.add(part)) {
            return;
        }
        bytes += OBJECT_BYTES;
        if (part instanceof String text) {
            bytes += text.length();
        } else if (part instanceof Collection<?> items) {
            items.forEach(this::add);
        } else if (part instanceof Map<?, ?> pairs) {
            pairs.forEach((key, value) -> {
                add(key);
                add(value);
            });
        } else if (part instanceof Record) {
            ACCESSORS.get(part.getClass()).forEach(accessor -> add(read(accessor, part)));
        }
    }

    private static @Nullable Object read(Method accessor, Object record) {
        try {
            return accessor.invoke(record);
        } catch (ReflectiveOperationException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}

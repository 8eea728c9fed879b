package dev.allocsync.sim;

import static java.util.stream.Collectors.toSet;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Prints a hash of each seed's effects: {@code FIRST COUNT}. Seeds repeat exactly, so equal hashes before and after a
 * change show that it kept the machine's behaviour. One seed alone prints the effects themselves, to compare.
 */
public final class EffectsHash {
    private static final ClassValue<List<RecordComponent>> COMPONENTS = new ClassValue<>() {
        @Override
        protected List<RecordComponent> computeValue(Class<?> type) {
            return List.of(type.getRecordComponents());
        }
    };

    private EffectsHash() {}

    public static void main(String[] args) {
        long first = Long.parseLong(args[0]);
        long count = Long.parseLong(args[1]);
        for (long seed = first; seed < first + count; seed++) {
            Hasher hasher = Hashing.farmHashFingerprint64().newHasher();
            World world = new World(seed, Sabotage.NONE, null);
            world.onEffect = effect -> {
                StringBuilder text =
                        new StringBuilder().append(world.time.now()).append(' ');
                write(effect, text);
                hasher.putInt(text.toString().hashCode());
                if (count == 1) {
                    System.out.println(text);
                }
            };
            try {
                world.run();
                System.out.println(seed + " " + hasher.hash());
            } catch (AssertionError | RuntimeException failure) {
                System.out.println(seed + " " + hasher.hash() + " " + failure);
            }
        }
    }

    /** Not {@code toString}, since the order of some sets and maps differs from run to run. */
    private static void write(Object value, StringBuilder text) {
        if (value instanceof Record record) {
            text.append(record.getClass().getSimpleName());
            write(
                    COMPONENTS.get(record.getClass()).stream()
                            .map(one -> read(one, record))
                            .toList(),
                    text);
        } else if (value instanceof List<?> list) {
            text.append('[');
            list.forEach(item -> write(item, text.append(' ')));
            text.append(']');
        } else if (value instanceof Map<?, ?> map) {
            write(
                    map.entrySet().stream()
                            .map(pair -> List.of(pair.getKey(), pair.getValue()))
                            .collect(toSet()),
                    text);
        } else if (value instanceof Set<?> set) {
            text.append(set.stream().map(EffectsHash::textOf).sorted().toList());
        } else {
            text.append(value);
        }
    }

    private static String textOf(Object value) {
        StringBuilder text = new StringBuilder();
        write(value, text);
        return text.toString();
    }

    private static Object read(RecordComponent component, Record record) {
        try {
            return component.getAccessor().invoke(record);
        } catch (ReflectiveOperationException failure) {
            throw new LinkageError(component.toString(), failure);
        }
    }
}

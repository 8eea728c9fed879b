package dev.allocsync.sim;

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
                long hash = hashOf(effect);
                hasher.putLong(world.time.now()).putLong(hash);
                if (count == 1) {
                    System.out.println(world.time.now() + " " + hash + " " + effect);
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

    /** Not {@code hashCode}, which differs from run to run for enums and failures. */
    private static long hashOf(Object value) {
        long hash = 0;
        if (value instanceof Record record) {
            hash = record.getClass().getSimpleName().hashCode();
            for (RecordComponent component : COMPONENTS.get(record.getClass())) {
                hash = 31 * hash + hashOf(read(component, record));
            }
        } else if (value instanceof List<?> list) {
            for (Object item : list) {
                hash = 31 * hash + hashOf(item) + 1;
            }
        } else if (value instanceof Map<?, ?> map) {
            for (Map.Entry<?, ?> pair : map.entrySet()) {
                hash += hashOf(pair.getKey()) * (hashOf(pair.getValue()) + 1);
            }
        } else if (value instanceof Set<?> set) {
            hash = set.stream().mapToLong(EffectsHash::hashOf).sum();
        } else {
            hash = String.valueOf(value).hashCode();
        }
        return hash;
    }

    private static Object read(RecordComponent component, Record record) {
        try {
            return component.getAccessor().invoke(record);
        } catch (ReflectiveOperationException failure) {
            throw new LinkageError(component.toString(), failure);
        }
    }
}

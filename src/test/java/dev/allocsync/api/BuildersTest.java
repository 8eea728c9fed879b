package dev.allocsync.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Defaults;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Network;
import dev.allocsync.model.Origin;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The compiler cannot see a builder that drops a field, or swaps two of one type. */
class BuildersTest {
    private static final Map<Class<?>, Object> SAMPLES = Map.of(
            String.class,
            "set",
            int.class,
            7,
            Integer.class,
            7,
            boolean.class,
            true,
            List.class,
            List.of("set"),
            Map.class,
            Map.of("set", "set"),
            IntOrString.class,
            new IntOrString(7));

    /** @param required the fields that have no setter */
    record Case(Supplier<Object> builder, Set<String> required) {}

    static Stream<Case> builders() {
        Network host = new Network("127.0.0.1", Map.of(), "");
        return Stream.of(
                new Case(WorkloadSpec::builder, Set.of()),
                new Case(() -> AllocationSpec.builder("a"), Set.of("name")),
                new Case(() -> ServiceSpec.builder("a"), Set.of("name")),
                new Case(() -> CheckSpec.builder(CheckSpec.Type.TCP), Set.of("type")),
                new Case(() -> Allocation.builder("a", host, new Origin.Listed(0)), Set.of("name", "host", "origin")));
    }

    @ParameterizedTest
    @MethodSource("builders")
    void eachSetterSetsItsFieldAloneAndACopyKeepsIt(Case given) throws ReflectiveOperationException {
        Object plain = call(given.builder().get(), "build");
        RecordComponent[] fields = plain.getClass().getRecordComponents();
        for (RecordComponent field : fields) {
            if (given.required().contains(field.getName())) {
                continue;
            }
            Object builder = given.builder().get();
            Object value = sampleOf(field.getType());
            builder.getClass().getMethod(field.getName(), field.getType()).invoke(builder, value);
            Object built = call(builder, "build");

            for (RecordComponent other : fields) {
                assertThat(call(built, other.getName()))
                        .as("%s after setting %s", other.getName(), field.getName())
                        .isEqualTo(other.equals(field) ? value : call(plain, other.getName()));
            }
            if (Stream.of(built.getClass().getMethods()).map(Method::getName).anyMatch("toBuilder"::equals)) {
                assertThat(call(call(built, "toBuilder"), "build")).isEqualTo(built);
            }
        }
    }

    private static Object call(Object target, String method) throws ReflectiveOperationException {
        return target.getClass().getMethod(method).invoke(target);
    }

    private static Object sampleOf(Class<?> type) throws ReflectiveOperationException {
        if (type.isRecord()) {
            Constructor<?> only = type.getDeclaredConstructors()[0];
            return only.newInstance(Stream.of(only.getParameterTypes())
                    .map(part -> SAMPLES.getOrDefault(part, Defaults.defaultValue(part)))
                    .toArray());
        }
        return type.isEnum() ? type.getEnumConstants()[0] : SAMPLES.get(type);
    }
}

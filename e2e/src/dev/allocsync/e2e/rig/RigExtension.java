package dev.allocsync.e2e.rig;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;

/** Gives each test its {@link Rig}, adds the logs to a failure, and closes the rig. */
public final class RigExtension implements ParameterResolver, TestExecutionExceptionHandler, AfterEachCallback {
    private static final ExtensionContext.Namespace STORE = ExtensionContext.Namespace.create(RigExtension.class);

    private final Mode mode;

    public RigExtension() {
        this(Mode.CATALOG);
    }

    private RigExtension(Mode mode) {
        this.mode = mode;
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        return type == Rig.class
                || type == Stage.class
                || (type == Mode.class && !parameter.getDeclaringExecutable().isAnnotationPresent(EndToEnd.class));
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        if (type == Mode.class) {
            return mode;
        }
        return type == Rig.class ? rig(context) : rig(context).shared(mode);
    }

    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable failure) throws Throwable {
        failure.addSuppressed(new Logs(rig(context).logs()));
        throw failure;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        Rig rig = rig(context);
        try {
            rig.close();
        } catch (RuntimeException | AssertionError failure) {
            failure.addSuppressed(new Logs(rig.logs()));
            throw failure;
        }
    }

    private static Rig rig(ExtensionContext context) {
        return context.getStore(STORE).getOrComputeIfAbsent(Rig.class, type -> new Rig(), Rig.class);
    }

    /** Travels with the failure, so that it is not mixed with the output of other tests. */
    private static final class Logs extends RuntimeException {
        Logs(String text) {
            super(text, null, false, false);
        }
    }

    static final class EachMode implements TestTemplateInvocationContextProvider {
        @Override
        public boolean supportsTestTemplate(ExtensionContext context) {
            return true;
        }

        @Override
        public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
            String chosen = System.getProperty("e2e.mode", "");
            return (chosen.isEmpty()
                            ? usualModes(context.getRequiredTestMethod())
                            : Stream.of(Mode.valueOf(chosen.toUpperCase(Locale.ROOT))))
                    .map(Invocation::new);
        }

        private static Stream<Mode> usualModes(Method test) {
            InBothModes both = test.getAnnotation(InBothModes.class);
            if (both == null) {
                return Stream.of(Mode.CATALOG);
            }
            List<Mode> leftOut = Boolean.getBoolean(LongTest.PROPERTY) ? List.of() : List.of(both.longIn());
            return (both.andAgent() ? Stream.of(Mode.values()) : Stream.of(Mode.CATALOG, Mode.NODES))
                    .filter(mode -> !leftOut.contains(mode));
        }
    }

    private record Invocation(Mode mode) implements TestTemplateInvocationContext {
        @Override
        public String getDisplayName(int index) {
            return mode.toString();
        }

        @Override
        public List<Extension> getAdditionalExtensions() {
            return List.of(new RigExtension(mode));
        }
    }
}

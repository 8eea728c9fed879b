package dev.allocsync.cli.settings;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.classic.spi.LoggingEvent;
import ch.qos.logback.classic.spi.StackTraceElementProxy;
import com.google.common.collect.Maps;
import dev.allocsync.model.Text;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A log event whose texts are each one plain line, so that nothing that it quotes can forge another. */
final class CleanEvent extends LoggingEvent {
    private final @Nullable IThrowableProxy failure;

    CleanEvent(ILoggingEvent event) {
        setInstant(event.getInstant());
        setLevel(event.getLevel());
        setLoggerName(event.getLoggerName());
        setThreadName(clean(event.getThreadName()));
        setMessage(clean(event.getFormattedMessage()));
        setMDCPropertyMap(Maps.transformValues(event.getMDCPropertyMap(), CleanEvent::clean));
        failure = CleanFailure.of(event.getThrowableProxy());
    }

    @Override
    public @Nullable IThrowableProxy getThrowableProxy() {
        return failure;
    }

    private static String clean(@Nullable String text) {
        return Text.oneLine(String.valueOf(text));
    }

    private record CleanFailure(IThrowableProxy raw) implements IThrowableProxy {
        static @Nullable IThrowableProxy of(@Nullable IThrowableProxy raw) {
            return raw == null ? null : new CleanFailure(raw);
        }

        @Override
        public String getMessage() {
            return clean(raw.getMessage());
        }

        @Override
        public @Nullable IThrowableProxy getCause() {
            return of(raw.getCause());
        }

        @Override
        public IThrowableProxy[] getSuppressed() {
            return Arrays.stream(raw.getSuppressed()).map(CleanFailure::new).toArray(IThrowableProxy[]::new);
        }

        @Override
        public String getClassName() {
            return raw.getClassName();
        }

        @Override
        public StackTraceElementProxy[] getStackTraceElementProxyArray() {
            return raw.getStackTraceElementProxyArray();
        }

        @Override
        public int getCommonFrames() {
            return raw.getCommonFrames();
        }

        @Override
        public boolean isCyclic() {
            return raw.isCyclic();
        }
    }
}

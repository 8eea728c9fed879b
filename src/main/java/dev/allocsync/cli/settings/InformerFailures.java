package dev.allocsync.cli.settings;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.turbo.TurboFilter;
import ch.qos.logback.core.spi.FilterReply;
import com.google.common.cache.CacheBuilder;
import dev.allocsync.model.Text;
import dev.allocsync.source.PrunedCache;
import io.fabric8.kubernetes.client.informers.impl.cache.Reflector;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;

/**
 * Fabric8 logs a stack trace each time that an informer tries again. This logs one line for as long as the cause lasts.
 * It is a filter because the Operator SDK gives no access to the informer of the workloads.
 */
final class InformerFailures extends TurboFilter {
    private static final org.slf4j.Logger LOG = LoggerFactory.getLogger(InformerFailures.class);

    /** Retries are seconds apart, so a line that has not come up for a minute is news again. */
    private final Map<String, Boolean> told = CacheBuilder.newBuilder()
            .expireAfterAccess(Duration.ofMinutes(1))
            .<String, Boolean>build()
            .asMap();

    /** The arguments of Fabric8's warning are the operation, the informer (which prints as its path) and the failure. */
    @Override
    public FilterReply decide(
            Marker marker, Logger logger, Level level, String format, Object @Nullable [] arguments, Throwable thrown) {
        if (!level.equals(Level.WARN)
                || !logger.getName().equals(Reflector.class.getName())
                || arguments == null
                || arguments.length != 3
                || !(arguments[2] instanceof Throwable failure)) {
            return FilterReply.NEUTRAL;
        }
        String line = PrunedCache.isForbidden(failure)
                ? "The operator may not list and watch " + arguments[1] + "; it goes on once it is granted both"
                : "Cannot list and watch " + arguments[1] + ", and will keep trying: " + Text.causeOf(failure);
        if (told.putIfAbsent(line, true) == null) {
            LOG.warn("{}", line);
        }
        return FilterReply.DENY;
    }
}

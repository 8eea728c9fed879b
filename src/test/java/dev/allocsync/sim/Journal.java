package dev.allocsync.sim;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.sync.Effect;
import java.util.Locale;

/** The words for what happens in a seed. */
final class Journal {
    private Journal() {}

    static String seconds(long time) {
        return String.format(Locale.ROOT, "%.4f", time / 1e9);
    }

    static String describe(Entry entry) {
        Definition definition = entry.definition();
        return definition.name() + "/" + entry.allocation() + "@" + definition.address() + "("
                + definition.meta().get(App.LIVES) + ")" + definition.tags() + " " + entry.ownHealth();
    }

    static String describe(Effect.Request request) {
        if (request instanceof Effect.UpdateNodes nodes) {
            NodeRecords.Update update = nodes.update();
            return "Update " + nodes.cluster() + " " + update.owner() + " +"
                    + Lists.transform(update.set(), Entry.CheckState::id) + " -" + update.remove();
        }
        if (request instanceof Effect.Write write) {
            return write.items().stream()
                    .map(Effect.Write.Item::change)
                    .map(change -> change.getClass().getSimpleName() + " " + describe(change.entry()))
                    .collect(joining(
                            ", ",
                            (write.fence() == null ? "Write " : "Fenced write ")
                                    + (write.agent() == null ? "" : "agent ") + write.location() + ": ",
                            ""));
        }
        return request instanceof Effect.ReadHealth read ? "ReadHealth " + read.location() : request.toString();
    }
}

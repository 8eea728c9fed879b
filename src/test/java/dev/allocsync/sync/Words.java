package dev.allocsync.sync;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import java.util.Optional;
import org.slf4j.event.Level;

/** Inputs and effects in few words. Those that no trace has are named by their type alone. */
final class Words {
    private Words() {}

    static String of(Entry entry) {
        return entry.definition().name() + "/" + entry.allocation() + " "
                + entry.ownHealth().word();
    }

    static String changesOf(Effect.Write write) {
        return write.items().stream()
                .map(Effect.Write.Item::change)
                .map(change -> typeOf(change) + " " + of(change.entry()))
                .collect(joining(", "));
    }

    static String of(Input input) {
        String details = "";
        if (input instanceof Input.Declare declare) {
            details = of(declare.declaration());
        } else if (input instanceof Input.Probed probed) {
            details = probed.allocation() + " " + probed.verdict().status().word();
        } else if (input instanceof Input.Read read) {
            details = read.location() + ": " + Lists.transform(read.entries(), Words::of);
        } else if (input instanceof Input.Written written) {
            details = written.request().location()
                    + (written.failures().isEmpty()
                            ? ""
                            : ": " + written.failures().get(0).failure().kind());
        } else if (input instanceof Input.DeletionAnswered answer) {
            details = answer.workload() + ", still at " + answer.unclear();
        }
        return (typeOf(input) + " " + details).strip();
    }

    /** Empty for those that only serve the metrics or debugging. */
    static Optional<String> of(Effect effect) {
        if (effect instanceof Effect.Measure
                || effect instanceof Effect.PublishInstall
                || (effect instanceof Effect.Log log && log.level() == Level.DEBUG)) {
            return Optional.empty();
        }
        String details = "";
        if (effect instanceof Effect.Write write) {
            details = (write.agent() == null ? "" : "agent ") + write.location() + ": " + changesOf(write);
        } else if (effect instanceof Effect.Read read) {
            details = (read.agent() == null ? "" : "agent ") + read.location();
        } else if (effect instanceof Effect.StartWatch watch) {
            details = watch.location();
        } else if (effect instanceof Effect.StartProbe probe) {
            details = probe.allocation();
        } else if (effect instanceof Effect.ConfirmDeletion deletion) {
            details = deletion.workload() + " at " + deletion.locations();
        } else if (effect instanceof Effect.Publish publish) {
            details = publish.workload() + ": " + (publish.status() == null ? "withdrawn" : of(publish.status()));
        } else if (effect instanceof Effect.News news) {
            details = news.message();
        } else if (effect instanceof Effect.Log log) {
            details = log.message();
        }
        return Optional.of((typeOf(effect) + " " + details).strip());
    }

    private static String of(Declaration declaration) {
        return declaration.key() + " version " + declaration.version().generation()
                + (declaration.version().deleting() ? ", deleting" : "")
                + (declaration.complete() ? ", all of " : ", changes of ")
                + Lists.transform(
                        declaration.desired().allocations(),
                        one -> one.allocation().name())
                + (declaration.gone().isEmpty() ? "" : ", gone " + declaration.gone())
                + (declaration.edit() == null
                        ? ""
                        : ", and as an edit "
                                + Lists.transform(
                                        declaration.edit().allocations(),
                                        one -> one.allocation().name()));
    }

    private static String of(SyncStatus status) {
        return "version " + status.version().generation() + " " + status.progress() + ", "
                + (status.counts() == null
                        ? "not counted"
                        : status.counts().instances().get(Health.PASSING) + " passing")
                + status.problems().stream()
                        .map(problem -> ", " + problem.reason())
                        .collect(joining())
                + (status.edit() != null && status.edit().mayTakeOver() ? ", may take over" : "");
    }

    private static String typeOf(Object value) {
        return value.getClass().getSimpleName();
    }
}

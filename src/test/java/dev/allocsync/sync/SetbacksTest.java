package dev.allocsync.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Instance;
import dev.allocsync.plan.Change;
import dev.allocsync.resolve.Specs;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Uptime;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SetbacksTest {
    private final List<Instance> instances = Specs.resolve(
                    "allocations: [{name: a, address: 127.0.0.1}, {name: b, address: 127.0.0.2}]\nservices: [{name: web}]")
            .instances()
            .toList();

    @ParameterizedTest
    @CsvSource({"REFUSED, false", "DENIED, true"})
    void onlyADenialHoldsBackAnInstancesSiblings(ConsulFailure.Kind kind, boolean siblingWaits) {
        Instance first = instances.get(0);
        Change change = new Change.Register(
                first, null, new Entry(first.id(), first.definition(), List.of(), Health.PASSING, true, ""));
        Setbacks setbacks = new Setbacks();
        long before = Uptime.now();

        setbacks.record(List.of(new Registry.Outcome(change, new ConsulFailure(kind, "no"))), Backoff.LONGEST);

        assertThat(instances).map(instance -> setbacks.blocks(instance, before)).containsExactly(true, siblingWaits);
        setbacks.record(List.of(new Registry.Outcome(change, null)), Backoff.LONGEST);
        assertThat(setbacks.problems()).isEmpty();
    }
}

package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.allocsync.model.Entry;
import java.util.List;
import java.util.function.Supplier;

/**
 * Judges a seed. It knows what the users want and which faults there are, and nothing of how the operator plans. To check
 * another promise, add a {@link Rule} here and its {@link Lapse}.
 */
final class Oracle {
    final Excuses excuses;
    final Excuser excuser;
    final CleanupRules cleanup;
    final OverriddenTags tags;

    private final World world;
    private final DeadInstances dead;
    private final InstallRules installs;
    private final List<Rule> rules;

    Oracle(World world) {
        this.world = world;
        excuses = new Excuses(world.time);
        dead = new DeadInstances(world, excuses);
        LostInstances lost = new LostInstances(world, excuses);
        excuser = new Excuser(world, excuses, lost);
        cleanup = new CleanupRules(world, excuses);
        tags = new OverriddenTags(world, excuses);
        installs = new InstallRules(world, lost);
        rules = List.of(
                new ForeignEntries(world.consul, world.shape == World.Shape.AGENT ? ModelConsul.AGENT : "allocsync-c0"),
                dead,
                lost,
                tags,
                new EmptiedServices(world, excuses));
    }

    void require(boolean holds, String rule, Supplier<String> detail) {
        Violation.require(holds, rule, detail);
    }

    /** Between changes, only a bound can be broken. */
    void tick() {
        installs.tick();
        excuser.tick();
        if (dead.isWaiting()) {
            dead.judge(catalog());
        }
    }

    void workloadsChanged(Cluster cluster) {
        dead.follow(cluster);
        excuser.workloadsChanged(cluster);
        judge();
    }

    void landed(Sending sending, boolean ofInstances) {
        installs.landed(sending, ofInstances);
        cleanup.landed(sending);
        excuser.landed(sending);
        judge();
    }

    /** @param entries what someone other than the operator has written or removed, as it was or as it is */
    void changedByOthers(List<Entry> entries) {
        excuser.changedByOthers(entries);
        judge();
    }

    void judge() {
        ListMultimap<String, Entry> catalog = catalog();
        rules.forEach(rule -> rule.judge(catalog));
    }

    private ListMultimap<String, Entry> catalog() {
        return Multimaps.index(
                world.consul.entries(), entry -> entry.definition().address());
    }
}

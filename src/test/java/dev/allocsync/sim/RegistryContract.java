package dev.allocsync.sim;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.FirstNode;
import dev.allocsync.consul.Location;
import dev.allocsync.consul.Member;
import dev.allocsync.consul.NodeRecords;
import dev.allocsync.consul.Registry;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Allocation;
import dev.allocsync.model.Desired;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Health;
import dev.allocsync.model.Owner;
import dev.allocsync.model.WorkloadKey;
import dev.allocsync.plan.Change;
import dev.allocsync.plan.Observed;
import dev.allocsync.plan.Plan;
import dev.allocsync.plan.Planner;
import dev.allocsync.resolve.Specs;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the state machine counts on. The model and the real Consul must both pass it, so that they cannot drift apart. */
abstract class RegistryContract {
    private static final String WEB =
            "{name: web, port: http, enableTagOverride: true, tags: [a], checks: [{name: up, type: tcp, interval: 9000h}]}";

    /** A Consul of 1.9 or later with nothing of the cluster {@code c1} in it. */
    abstract Registry open(boolean isAgent);

    /** The same in nodes mode, with one member. */
    abstract Registry openWithMember();

    /** Makes the write with no answer, and returns what lets it land afterwards. */
    abstract Runnable holding(Runnable write);

    abstract void setTags(Entry entry, String... tags);

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anInstanceReadsBackAsItWasPlannedUntilItIsRemoved(boolean isAgent) throws ConsulFailure {
        Install install = new Install(open(isAgent));
        Desired pod = Specs.resolve("services: [{name: web, port: http}]", Specs.pod("127.0.0.9", true));

        install.sync(pod);
        assertThat(install.plan(pod).isEmpty()).isTrue();
        assertThat(install.location.isClearOf(Specs.KEY)).isFalse();
        assertThat(install.location.isClearOf(new WorkloadKey("shop", "other"))).isTrue();

        install.sync(Specs.resolve("services: [{name: web, port: http}]", Specs.pod("127.0.0.9", false)));
        assertThat(install.only().health()).isEqualTo(Health.CRITICAL);

        install.sync(Desired.NOTHING);
        assertThat(install.location.isClearOf(Specs.KEY)).isTrue();
        assertThat(install.registry.peek()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRegistrationKeepsTagsThatWereSetSinceItWasPlannedAndDropsSurplusChecks(boolean isAgent) throws ConsulFailure {
        Install install = new Install(open(isAgent));
        install.sync(Specs.service(WEB));
        Entry before = install.only();
        Plan edit = install.plan(Specs.service(WEB.replace("9000h", "8000h")));

        setTags(before, "primary");
        assertThat(install.write(edit.registrations())).containsOnlyNulls();

        assertThat(install.only().definition().tags()).containsExactly("primary");
        assertThat(install.only().checks())
                .singleElement()
                .extracting(Entry.CheckState::id)
                .isNotEqualTo(before.checks().get(0).id());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aChangeOfHealthAddsAndRemovesTheCheckOfADrain(boolean isAgent) throws ConsulFailure {
        Install install = new Install(open(isAgent));
        Allocation pod = Specs.pod("127.0.0.9", true);
        install.sync(Specs.resolve("services: [{name: web, port: http}]", pod));

        install.sync(Specs.resolve("services: [{name: web, port: typo}]", pod.drained("repair")));
        assertThat(install.only().health()).isEqualTo(Health.CRITICAL);

        install.sync(Specs.resolve("services: [{name: web, port: typo}]", pod));
        assertThat(install.only().health()).isEqualTo(Health.PASSING);
    }

    @Test
    void anAgentTellsWhatItKeptOfAnInstanceThatWasTakenForNew() throws ConsulFailure {
        Install install = new Install(open(true));
        Change.Register planned =
                install.plan(Specs.service(WEB)).registrations().get(0);
        install.sync(Specs.service(WEB.replace("}]", "}, {name: old, type: tcp, interval: 8000h}]")));
        Entry.CheckState check = planned.entry().checks().get(0);
        Change.Register renamed = new Change.Register(
                planned.instance(),
                null,
                planned.entry().withChecks(List.of(check.withStatus(Health.PASSING, ""))),
                Map.of(check.id(), List.of("old-name.check")),
                null);

        Location.Outcome outcome =
                install.location.write(List.of(renamed), install.token).get(0);

        assertThat(List.of(outcome.stored(), install.only()))
                .allSatisfy(entry -> assertThat(entry.checks())
                        .extracting(Entry.CheckState::status)
                        .containsExactly(Health.CRITICAL, Health.CRITICAL));
    }

    @Test
    void aWriteTellsTheVersionsThatItLeavesAndAStaleChangeFailsAlone() throws ConsulFailure {
        Install install = new Install(open(false));
        Plan first = install.plan(Specs.service(WEB));
        Entry stored = install.location
                .write(first.registrations(), install.token)
                .get(0)
                .stored();
        assertThat(stored).isEqualTo(install.only());
        Plan other = install.plan(Specs.service("{name: api}"));
        install.sync(Specs.service(WEB.replace("[a]", "[b]")));

        assertThat(install.write(List.of(
                        new Change.Deregister(stored), other.registrations().get(0))))
                .containsExactlyInAnyOrder(ConsulFailure.Kind.OUT_OF_STEP, null);
        assertThat(install.write(first.registrations())).containsExactly(ConsulFailure.Kind.OUT_OF_STEP);
        assertThat(install.location.read())
                .extracting(entry -> entry.definition().name())
                .containsExactlyInAnyOrder("web", "api");
    }

    @ParameterizedTest
    @CsvSource({"false, false, 0", "false, true, 1", "true, true, 0"})
    void aLateRemovalLandsUnlessACatalogNodeWasReadMeanwhile(boolean isAgent, boolean isRead, int left)
            throws ConsulFailure {
        Install install = new Install(open(isAgent));
        install.sync(Specs.service(WEB));
        Plan removal = install.plan(Desired.NOTHING);

        Runnable land = holding(
                () -> assertThat(install.write(removal.removals())).containsExactly(ConsulFailure.Kind.UNAVAILABLE));
        if (isRead) {
            install.location.read();
        }
        land.run();

        assertThat(install.registry.peek()).hasSize(left);
    }

    @Test
    void aLateEditOfACheckFailsOnceANewerOneHasLanded() throws ConsulFailure {
        Install install = new Install(open(false));
        install.sync(Specs.service(WEB));
        Plan late = install.plan(Specs.service(WEB.replace("9000h", "8000h")));
        install.sync(Specs.service(WEB.replace("9000h", "7000h")));

        assertThat(install.write(late.registrations())).containsExactly(ConsulFailure.Kind.OUT_OF_STEP);
        assertThat(install.only().checks()).hasSize(1);
    }

    @Test
    void readingANewLocationCreatesItAndOnlyAnEmptyOneIsRemoved() throws ConsulFailure {
        Install install = new Install(open(false));
        String name = install.registry.survey().nameOf(1);
        Location extra = install.registry.at(name);

        assertThat(extra.isClearOf(Specs.KEY)).as("of a node that is not seen").isFalse();
        assertThat(extra.read()).isEmpty();
        Change.Register change =
                install.plan(Specs.service(WEB)).registrations().get(0);
        Entry stored = extra.write(List.of(change.with(change.entry().at(name))), install.token)
                .get(0)
                .stored();
        assertThat(install.registry.survey().locations()).hasSize(2);
        assertThat(install.registry.peek()).containsExactly(stored);
        assertThat(extra.remove()).isFalse();

        extra.write(List.of(new Change.Deregister(stored)), install.token);
        assertThat(extra.remove()).isTrue();
        assertThat(install.registry.survey().locations()).hasSize(1);
    }

    @Test
    void aFencedWriteFailsOnceTheOwnerHasChangedAndNotForAnotherCheck() throws ConsulFailure {
        Install install = new Install(open(false));
        NodeRecords records = install.registry.records();
        install.sync(Specs.service(WEB));
        FirstNode unowned = records.read("c1");
        records.update("c1", NodeRecords.Update.setOwner(unowned, new Owner("a", 1, null, 0), null));
        FirstNode fence = records.read("c1");
        assertThat(fence.owner()).isEqualTo(new Owner("a", 1, null, 0));
        records.update("c1", NodeRecords.Update.add(passing(FirstNode.CLAIM + "b")));

        assertThat(install.setHealth(Health.PASSING, fence)).isNull();
        assertThat(records.read("c1").node()).isEqualTo(fence.node());

        Owner next = new Owner("b", 0, new Owner("a", 1, null, 0), 7);
        records.update(
                "c1",
                NodeRecords.Update.setOwner(
                        fence, next, records.read("c1").checks().get(FirstNode.CLAIM + "b")));
        assertThat(install.setHealth(Health.CRITICAL, fence).kind()).isEqualTo(ConsulFailure.Kind.OUT_OF_STEP);
        assertThatThrownBy(() ->
                        records.update("c1", NodeRecords.Update.setOwner(fence, new Owner("c", 0, null, 0), null)))
                .isInstanceOf(ConsulFailure.class);
        assertThat(install.only().health()).isEqualTo(Health.PASSING);
        assertThat(records.read("c1"))
                .extracting(FirstNode::owner, FirstNode::checks)
                .containsExactly(next, Map.of());
    }

    @Test
    void aMemberKeepsWhatIsRemovedThroughTheCatalogAndARegistrationPutsThatBack() throws ConsulFailure {
        Registry registry = openWithMember();
        Member member = Iterables.getOnlyElement(registry.survey().members());
        Install onAgent = new Install(registry, member.name(), registry.agentOf(member));
        Install inCatalog = new Install(registry, member.name(), registry.at(member.name()));
        Desired pod = Specs.resolve("services: [{name: web, port: http}]", Specs.pod("127.0.0.9", true));
        onAgent.sync(pod);
        assertThat(inCatalog.plan(pod).isEmpty()).isTrue();

        // A full sync of the agent may put it back at any moment.
        eventually(() -> {
            inCatalog.sync(Desired.NOTHING);
            assertThat(inCatalog.location.isClearOf(Specs.KEY)).isTrue();
            assertThat(onAgent.only().settled()).isFalse();
        });

        onAgent.sync(pod);
        assertThat(inCatalog.plan(pod).isEmpty()).isTrue();
        assertThat(registry.peek()).hasSize(1);
    }

    @Test
    void anAgentThatMissedARecoveryIsMendedWithoutTakingTheInstanceOut() throws ConsulFailure {
        Registry registry = openWithMember();
        Member member = Iterables.getOnlyElement(registry.survey().members());
        Install onAgent = new Install(registry, member.name(), registry.agentOf(member));
        Install inCatalog = new Install(registry, member.name(), registry.at(member.name()));
        String spec = "services: [{name: web, port: http}]";
        Desired ready = Specs.resolve(spec, Specs.pod("127.0.0.9", true));
        onAgent.sync(Specs.resolve(spec, Specs.pod("127.0.0.9", false)));
        AtomicReference<Plan> repair = new AtomicReference<>();
        // A full sync of the agent may undo the difference, which counts only at the second read.
        eventually(() -> {
            inCatalog.sync(ready);
            onAgent.location.read();
            repair.set(onAgent.plan(ready));
            assertThat(repair.get().registrations()).hasSize(1);
        });

        Runnable firstRequest = holding(() -> onAgent.write(repair.get().registrations()));
        firstRequest.run();

        assertThat(onAgent.only().health()).isEqualTo(Health.PASSING);
        assertThat(inCatalog.only().health()).isEqualTo(Health.PASSING);
    }

    @Test
    void aMarkNeedsItsQuestionUnchanged() throws ConsulFailure {
        NodeRecords records = new Install(open(false)).registry.records();
        String question = FirstNode.QUESTION + "c2";
        Entry.CheckState mark = passing(FirstNode.DARK + "c2").withStatus(Health.CRITICAL, "dark");
        records.update("c1", NodeRecords.Update.add(passing(question)));
        Entry.CheckState answered = records.read("c1").checks().get(question);
        records.update("c1", NodeRecords.Update.remove(List.of(question), null));
        records.update("c1", NodeRecords.Update.add(passing(question)));

        assertThatThrownBy(() -> records.update("c1", NodeRecords.Update.addEverywhere(mark, answered)))
                .isInstanceOf(ConsulFailure.class);
        records.update(
                "c1",
                NodeRecords.Update.addEverywhere(
                        mark, records.read("c1").checks().get(question)));
        assertThat(records.read("c1").idsOf(FirstNode.DARK)).containsExactly(mark.id());

        records.update("c1", NodeRecords.Update.remove(List.of(mark.id(), question, "absent"), records.read("c1")));
        assertThat(records.read("c1").checks()).isEmpty();
    }

    private static Entry.CheckState passing(String id) {
        return new Entry.CheckState(id, "a check", Health.PASSING, "", "", 0);
    }

    /** Plans against a fresh read of the first location. */
    private static final class Install {
        final Registry registry;
        final Location location;
        final Token token;
        private final String name;

        Install(Registry registry) throws ConsulFailure {
            this(
                    registry,
                    registry.survey().nameOf(0),
                    registry.at(registry.survey().nameOf(0)));
        }

        Install(Registry registry, String name, Location location) throws ConsulFailure {
            this.registry = registry;
            this.name = name;
            this.location = location;
            token = registry.survey().token();
        }

        Plan plan(Desired desired) throws ConsulFailure {
            Observed observed = Observed.ofEntriesAlone("c1", location.read());
            Plan plan = desired.allocations().isEmpty()
                    ? Planner.planGone(observed.entries())
                    : Planner.plan(desired.allocations().get(0), observed);
            List<Change.Register> placed = Lists.transform(
                    plan.registrations(), change -> change.with(change.entry().at(name)));
            return plan.withRegistrations(placed);
        }

        void sync(Desired desired) throws ConsulFailure {
            Plan plan = plan(desired);
            assertThat(write(ImmutableList.copyOf(
                            Iterables.<Change>concat(plan.health(), plan.registrations(), plan.removals()))))
                    .containsOnlyNulls();
        }

        /** Returns the kind of each failure, and null for each success. */
        List<ConsulFailure.@Nullable Kind> write(List<? extends Change> changes) {
            return Lists.transform(
                    location.write(changes, token),
                    outcome ->
                            outcome.failure() == null ? null : outcome.failure().kind());
        }

        @Nullable
        ConsulFailure setHealth(Health status, FirstNode fence) throws ConsulFailure {
            Entry entry = only();
            Entry after = entry.withChecks(List.of(entry.checks().get(0).withStatus(status, "")));
            return location.writeFenced(List.of(new Change.SetHealth(entry, after, List.of())), fence)
                    .get(0)
                    .failure();
        }

        Entry only() throws ConsulFailure {
            return Iterables.getOnlyElement(location.read());
        }
    }
}

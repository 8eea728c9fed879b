package dev.allocsync.e2e.faults;

import com.google.common.collect.Iterables;
import dev.allocsync.e2e.faults.App.Member;
import dev.allocsync.e2e.faults.App.Probe;
import dev.allocsync.e2e.faults.App.Slot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Draws the user's next change. The sequence depends on the seed alone. */
final class Changes {
    static final Duration LONGEST_INTERVAL = Duration.ofSeconds(3);

    private static final List<Kind> COMMON = List.copyOf(EnumSet.complementOf(EnumSet.of(Kind.REPLACE, Kind.ABANDON)));

    private static final int MOST_MEMBERS = 4;

    private final Random random;
    private final boolean identities;
    private int serials;
    private int created;

    enum Kind {
        RETAG,
        RENAME,
        EDIT_CHECKS,
        ADD_OR_DROP_SERVICE,
        PROMOTE,
        SCALE,
        MOVE,
        FLIP_READINESS,
        REPLACE,
        ABANDON
    }

    Changes(Random random, boolean identities) {
        this.random = random;
        this.identities = identities;
    }

    Kind nextKind() {
        // Deletions are rare, so that most instances live through several faults.
        int draw = random.nextInt(100);
        return draw < 2 ? Kind.ABANDON : draw < 9 ? Kind.REPLACE : COMMON.get(random.nextInt(COMMON.size()));
    }

    App create(String prefix) {
        int serial = ++serials;
        // Each seed has both sources from the start, and the mortal target in each.
        boolean pods = ++created % 2 == 0;
        return sound(() -> new App(
                prefix + serial,
                serial,
                pods,
                random.nextBoolean() && identities,
                List.of(member(pods, created <= 2 ? Targets.MORTAL : address()), member(pods, address())),
                List.of(slot("web"))));
    }

    App edit(App app, Kind kind) {
        return sound(() -> drawEdit(app, kind));
    }

    /** Replaces the first allocation that does not stay healthy with one that does. */
    App heal(App app) {
        List<Member> members = new ArrayList<>(app.members());
        members.set(
                Iterables.indexOf(members, member -> !member.staysHealthy()), member(app.pods(), Targets.LIVE.get(0)));
        return app.withMembers(members);
    }

    /** Pods fail as they will, but a list of mostly dead addresses would be a {@link Mistake}. */
    private static App sound(Supplier<App> draw) {
        return Stream.generate(draw)
                .filter(app -> app.pods() || app.isHalfHealthy())
                .findFirst()
                .orElseThrow();
    }

    private App drawEdit(App app, Kind kind) {
        return switch (kind) {
            case RETAG ->
                editSlot(
                        app,
                        slot -> new Slot(slot.id(), slot.variant(), slot.port(), slot.revision() + 1, slot.probes()));
            // There are three names, so that old ones come back.
            case RENAME ->
                editSlot(
                        app,
                        slot -> new Slot(
                                slot.id(),
                                (char) ('a' + (slot.variant() - 'a' + 1 + random.nextInt(2)) % 3),
                                slot.port(),
                                slot.revision(),
                                slot.probes()));
            case EDIT_CHECKS ->
                editSlot(app, slot -> new Slot(slot.id(), slot.variant(), slot.port(), slot.revision(), probes()));
            case ADD_OR_DROP_SERVICE ->
                app.withSlots(
                        app.slots().size() > 1
                                ? app.slots().subList(0, 1)
                                : List.of(app.slots().get(0), slot("admin")));
            case PROMOTE ->
                editMember(
                        app,
                        member -> new Member(
                                member.name(), member.address(), member.ready(), !member.canary(), member.life()));
            case SCALE -> scale(app);
            case MOVE ->
                editMember(app, member -> new Member(member.name(), address(), true, member.canary(), ++serials));
            case FLIP_READINESS ->
                app.pods()
                        ? editMember(
                                app,
                                member -> new Member(
                                        member.name(), member.address(), !member.ready(), member.canary(), ++serials))
                        : drawEdit(app, Kind.RENAME);
            case REPLACE, ABANDON -> throw new IllegalArgumentException(kind + " is no edit");
        };
    }

    private App scale(App app) {
        List<Member> members = new ArrayList<>(app.members());
        if (members.size() == 1 || (members.size() < MOST_MEMBERS && random.nextBoolean())) {
            members.add(member(app.pods(), address()));
        } else {
            members.remove(random.nextInt(members.size()));
        }
        return app.withMembers(members);
    }

    private App editSlot(App app, UnaryOperator<Slot> edit) {
        return app.withSlots(editOne(app.slots(), edit));
    }

    private App editMember(App app, UnaryOperator<Member> edit) {
        return app.withMembers(editOne(app.members(), edit));
    }

    private <T> List<T> editOne(List<T> items, UnaryOperator<T> edit) {
        List<T> edited = new ArrayList<>(items);
        int index = random.nextInt(items.size());
        edited.set(index, edit.apply(items.get(index)));
        return edited;
    }

    private Member member(boolean pod, String address) {
        int serial = ++serials;
        return new Member((pod ? Member.POD : Member.LISTED) + serial, address, true, random.nextInt(3) == 0, serial);
    }

    private Slot slot(String port) {
        return new Slot("s" + ++serials, 'a', port, 1, probes());
    }

    private List<Probe> probes() {
        return Stream.of("alive", "well")
                .limit(1 + random.nextInt(2))
                .map(name -> new Probe(
                        name,
                        random.nextBoolean() ? "tcp" : "http",
                        1 + random.nextInt((int) LONGEST_INTERVAL.toSeconds())))
                .toList();
    }

    private String address() {
        int draw = random.nextInt(10);
        return draw == 0
                ? Targets.DEAD
                : draw < 3 ? Targets.MORTAL : Targets.LIVE.get(random.nextInt(Targets.LIVE.size()));
    }
}

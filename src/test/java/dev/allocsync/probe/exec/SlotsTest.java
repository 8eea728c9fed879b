package dev.allocsync.probe.exec;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SlotsTest {
    private final Slots slots = new Slots(2, 6);
    private final List<String> started = new ArrayList<>();

    private Slots.Claim claim(String namespace, String name, boolean suspect) {
        return slots.claim(namespace, suspect, granted -> started.add(name));
    }

    @Test
    void slowScriptsLetOthersStartUpToTheBound() {
        List<Slots.Claim> claims = IntStream.range(0, 8)
                .mapToObj(n -> claim("namespace " + n, "script " + n, false))
                .toList();
        assertThat(started).hasSize(2);

        claims.subList(0, 6).forEach(Slots.Claim::linger);
        assertThat(started).hasSize(6);

        claims.get(6).release();
        claims.get(0).release();
        assertThat(started).hasSize(7).endsWith("script 7");
    }

    @Test
    void scriptsThatHungBeforeLeaveHalfOfTheSlots() {
        IntStream.range(0, 100).forEach(n -> claim("a", "hung", true).linger());
        claim("a", "sound", false);

        assertThat(started).containsExactly("hung", "hung", "hung", "sound");
    }

    @Test
    void aNamespaceWhoseScriptsAllHangLeavesSlotsToOthers() {
        IntStream.range(0, 100).forEach(n -> claim("a", "hung", false).linger());
        claim("b", "sound", false);

        assertThat(started).hasSize(6).endsWith("sound");
    }

    @Test
    void namespacesTakeTurns() {
        List<Slots.Claim> crowd = IntStream.range(0, 100)
                .mapToObj(n -> claim("a", "crowd", false))
                .toList();
        claim("b", "lone", false);

        crowd.subList(0, 2).forEach(Slots.Claim::release);

        assertThat(started).containsExactly("crowd", "crowd", "crowd", "lone");
    }
}

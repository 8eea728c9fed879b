package dev.allocsync.probe;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.allocsync.model.Health;
import dev.allocsync.model.Schedule;
import dev.allocsync.model.Verdict;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ThresholdsTest {
    /** Results and statuses are their first letters; {@code u} is a probe that could not be started. */
    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "without thresholds each result stands,     0, 0, 0, c, pwcp,    pwcp",
        "successes must come in a row,              3, 0, 0, c, ppcppp,  cccccp",
        "a warning counts as a success,             2, 0, 0, c, pwp,     cwp",
        "failures must come in a row,               0, 0, 3, p, ccpccc,  pppppc",
        "the warning stage comes first,             0, 2, 4, p, ccccp,   pwwcp",
        "a failure never improves the status,       2, 1, 3, c, cpc,     ccc",
        "a warning stage after critical is none,    0, 5, 2, p, cc,      pc",
        "a probe that did not start breaks no run,  0, 0, 2, p, cuc,     ppc"
    })
    void statusFollowsRunsOfResults(
            String story, int passing, int warning, int critical, char start, String results, String statuses) {
        Schedule schedule = new Schedule(Duration.ofSeconds(1), Duration.ofSeconds(1), passing, warning, critical);
        Map<Character, Health> byLetter = Map.of('p', Health.PASSING, 'w', Health.WARNING, 'c', Health.CRITICAL);
        Thresholds thresholds = Thresholds.startingAt(byLetter.get(start));
        StringBuilder seen = new StringBuilder();
        for (char letter : Lists.charactersOf(results)) {
            thresholds = thresholds.after(
                    Result.ofNetwork(byLetter.get(letter), "output", Result.Contact.ANSWERED), schedule);
            seen.append(thresholds.verdict().status().word().charAt(0));
            assertThat(thresholds.verdict().known()).isEqualTo(letter != 'u');
        }
        assertThat(seen).as(story).hasToString(statuses);
    }

    @Test
    void theOutputExplainsTheStatusThatStands() {
        Schedule schedule = new Schedule(Duration.ofSeconds(1), Duration.ofSeconds(1), 3, 0, 2);
        Thresholds thresholds = Thresholds.startingAt(Health.PASSING)
                .after(Result.ofNetwork(Health.PASSING, "up", Result.Contact.ANSWERED), schedule)
                .after(Result.ofNetwork(Health.CRITICAL, "down", Result.Contact.ANSWERED), schedule);
        assertThat(thresholds.verdict()).isEqualTo(Verdict.known(Health.PASSING, "up"));
    }
}

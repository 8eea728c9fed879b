package dev.allocsync.cli.purge;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Text;
import dev.allocsync.model.WorkloadKey;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.util.HashSet;
import java.util.Set;
import picocli.CommandLine.ExitCode;

/** Shows what a purge would take, asks, and reports what it did. */
final class PurgeDialogue {
    private final PrintWriter out;
    private final PrintWriter err;
    private final Consent consent;

    enum Consent {
        DRY_RUN,
        ASK,
        GIVEN
    }

    PurgeDialogue(PrintWriter out, PrintWriter err, Consent consent) {
        this.out = out;
        this.err = err;
        this.consent = consent;
    }

    /** Returns the exit code. */
    int hold(Purge purge) throws ConsulFailure, IOException {
        Findings findings = purge.survey();
        if (findings.isEmpty()) {
            if (consent != Consent.DRY_RUN) {
                purge.retire();
            }
            out.println("Nothing to purge that this token may read.");
            return ExitCode.OK;
        }
        list(findings);
        warnOfMissingTokens(findings);
        String amounts = amounts(
                findings.entries().size(),
                findings.logins().size(),
                findings.finalized().size());
        if (consent == Consent.DRY_RUN) {
            out.println("Would remove " + amounts + ".");
            return ExitCode.OK;
        }
        if (consent == Consent.ASK && !confirms("Remove " + amounts + "? [y/N] ")) {
            return fail("Nothing was changed. Answer y, or give --yes.");
        }
        Purge.Report report = purge.carryOut(findings);
        out.println("Removed " + amounts(report.removed(), report.loggedOut(), report.released()) + ".");
        return report.failures().isEmpty() ? ExitCode.OK : fail(String.join(System.lineSeparator(), report.failures()));
    }

    private void list(Findings findings) {
        findings.entries()
                .forEach(entry -> out.println(Text.oneLine("instance   " + entry.workload() + "  "
                        + entry.definition().name() + "  " + entry.id())));
        findings.logins()
                .forEach(login -> out.println(Text.oneLine("token      " + login.workload() + "  " + login.account())));
        findings.finalized().forEach(workload -> out.println("finalizer  " + WorkloadKey.of(workload)));
    }

    private void warnOfMissingTokens(Findings findings) {
        Set<WorkloadKey> saved = new HashSet<>();
        findings.logins().forEach(login -> saved.add(login.workload()));
        findings.finalized().stream()
                .filter(workload -> workload.getSpec().identity() != null)
                .map(WorkloadKey::of)
                .filter(key -> !saved.contains(key))
                .forEach(key -> out.println("Warning: " + key + " has an identity, but no Secret with its token was"
                        + " found. Check ALLOCSYNC_HOME_NAMESPACE."));
    }

    private boolean confirms(String question) throws IOException {
        out.print(question);
        out.flush();
        String answer = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
        return answer != null && answer.strip().matches("(?i)y|yes");
    }

    private static String amounts(int instances, int tokens, int finalizers) {
        return amount(instances, "instance") + (tokens == 0 ? "" : ", " + amount(tokens, "token")) + " and "
                + amount(finalizers, "finalizer");
    }

    private static String amount(int count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    int fail(String message) {
        err.println(message);
        return ExitCode.SOFTWARE;
    }
}

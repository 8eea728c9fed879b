package dev.allocsync.probe.exec;

import dev.allocsync.model.Text;
import dev.allocsync.probe.Scripts;
import java.util.regex.Pattern;

/**
 * Tells a script's exit from the failure of the container runtime. When a command cannot start, containerd gives an
 * error. CRI-O and Docker give a code and a message as if they were the script's, and 1 would be a warning.
 */
final class ExitCodes {
    /** The start of the output, after a time or a log level if there is one. */
    private static final Pattern NOT_STARTED = Pattern.compile("""
            (?:\\d{4}-\\S+\\s)? (?:time="[^"]*"\\slevel=error\\smsg=")?
            (?: executable\\sfile\\s`.*`\\snot\\sfound                   # crun
              | open\\s(?:executable|`.*`):\\s
              | the\\spath\\s`.*`\\sis\\snot\\sa\\sregular\\sfile
              | exec\\scontainer\\sprocess\\s
              | (?:the\\s)?container\\s`\\p{XDigit}{64}`\\s
              | error\\sopening\\sfile\\s`.*/\\p{XDigit}{64}/status`
              | cannot\\sexec\\sin\\sa\\s(?:paused|stopped)\\scontainer  # both
              | exec\\sfailed:\\s(?:unable\\sto\\sstart|cannot\\sexec|container)  # runc
              | exec\\s/.*:\\s(?:no\\ssuch\\sfile\\sor\\sdirectory|exec\\sformat\\serror|permission\\sdenied)$
            )""", Pattern.COMMENTS | Pattern.MULTILINE);

    /** Docker exits with 126 or 127, and says this first. */
    private static final String DOCKERS = "OCI runtime exec failed: ";

    /** Anywhere in an error. Others, such as a runtime that does not answer, say nothing of the container. */
    private static final Pattern MISSING = Pattern.compile("""
            executable\\sfile\\s(?:`.*`\\s)?not\\sfound | open\\sexecutable | exec:\\s".*":\\s | exec\\sformat\\serror
            | container\\snot\\s(?:found|running) | container\\s\\S+\\sis\\snot\\srunning | CONTAINER_(?:EXITED|CREATED)
            | cannot\\sexec\\sin\\sa\\s(?:stopped|deleted) | no\\srunning\\stask | container\\sis\\snot\\screated""", Pattern.COMMENTS);

    private ExitCodes() {}

    static Scripts.Outcome outcomeOf(int code, String output) {
        boolean isRuntimes = (code == 126 || code == 127)
                ? output.startsWith(DOCKERS)
                : (code == 1 || code == 255) && NOT_STARTED.matcher(output).lookingAt();
        return isRuntimes ? new Scripts.Missing(briefly(output)) : new Scripts.Exited(code, output);
    }

    /** For an exec that ended with no exit code. */
    static Scripts.Outcome outcomeOf(String error) {
        String why = briefly(error);
        return MISSING.matcher(Text.cut(error, 4096)).find() ? new Scripts.Missing(why) : new Scripts.NotStarted(why);
    }

    private static String briefly(String message) {
        return Text.cut(Text.oneLine(message.strip()), 300);
    }
}

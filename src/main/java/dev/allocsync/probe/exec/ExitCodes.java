package dev.allocsync.probe.exec;

import dev.allocsync.model.Text;
import dev.allocsync.probe.Scripts;
import java.util.regex.Pattern;

/**
 * Tells a script's exit from that of the container runtime. When a command cannot start, CRI-O passes on the code and
 * the message of crun or runc as if they were the script's, and 1 would be a warning.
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

    private ExitCodes() {}

    static Scripts.Outcome outcomeOf(int code, String output) {
        return (code == 1 || code == 255) && NOT_STARTED.matcher(output).lookingAt()
                ? new Scripts.NotStarted(Text.cut(Text.oneLine(output.strip()), 300))
                : new Scripts.Exited(code, output);
    }
}

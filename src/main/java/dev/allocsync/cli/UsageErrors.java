package dev.allocsync.cli;

import dev.allocsync.model.Spelling;
import dev.allocsync.model.Text;
import java.io.PrintWriter;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Says what is wrong with a command line. It never repeats an argument that it does not know, which may be a token. */
final class UsageErrors {
    /** What is safe to print of a flag. After one hyphen, all but a letter may be the value, unless = follows. */
    private static final Pattern NAME = Pattern.compile("--[A-Za-z-]{0,40}|-[A-Za-z-]{1,40}(?==)|-[A-Za-z]");

    private UsageErrors() {}

    /**
     * Looks before picocli does, which would take {@code -name=x} for {@code -n ame=x}, and an unknown flag after
     * another for that one's value.
     */
    static Optional<ParameterException> unknownFlag(CommandLine root, String[] args) {
        CommandLine command = root;
        for (String arg : args) {
            if (arg.equals("--")) {
                break;
            }
            command = command.getSubcommands().getOrDefault(arg, command);
            Matcher name = NAME.matcher(arg);
            if (name.lookingAt() && !isKnown(command, arg)) {
                return Optional.of(new ParameterException(
                        command,
                        "Unknown option: '" + name.group() + "'"
                                + hint(
                                        name.group(),
                                        command.getCommandSpec().optionsMap().keySet())));
            }
        }
        return Optional.empty();
    }

    static int explain(ParameterException mistake) {
        CommandLine command = mistake.getCommandLine();
        PrintWriter err = command.getErr();
        if (!(mistake instanceof UnmatchedArgumentException unmatched)) {
            err.println(Text.oneLine(String.valueOf(mistake.getMessage())));
        } else if (command.getSubcommands().isEmpty()) {
            err.println("Unexpected argument; it is not shown, since it may be a secret");
        } else {
            err.println("Unknown command"
                    + hint(
                            unmatched.getUnmatched().stream().findFirst().orElse(""),
                            command.getSubcommands().keySet()));
        }
        // The whole usage would push the mistake off the screen.
        String name = command.getParent() == null ? "" : " " + command.getCommandName();
        err.println("Usage: see allocsync help" + name);
        return CommandLine.ExitCode.USAGE;
    }

    /** One letter is near to every other. */
    private static String hint(String typed, Set<String> known) {
        List<String> words =
                known.stream().filter(word -> word.matches("(--)?[a-z].+")).toList();
        return Spelling.meantBy(typed, typed.length() > 2 ? words : List.of())
                .map(meant -> "; did you mean " + meant + "?")
                .orElse("");
    }

    private static boolean isKnown(CommandLine command, String arg) {
        int equals = arg.indexOf('=');
        int end = equals >= 0 ? equals : arg.startsWith("--") ? arg.length() : 2;
        return command.getCommandSpec().optionsMap().containsKey(arg.substring(0, end));
    }
}

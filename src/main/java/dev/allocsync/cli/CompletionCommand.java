package dev.allocsync.cli;

import static java.util.Objects.requireNonNull;

import dev.allocsync.cli.settings.BadSetting;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "completion",
        description = "Prints the script that completes commands and flags in bash and zsh.",
        footer = "%nPut this into ~/.bashrc or ~/.zshrc: source <(allocsync completion)")
final class CompletionCommand implements Runnable {
    @Spec
    private @Nullable CommandSpec command;

    @Parameters(arity = "0..1", paramLabel = "SHELL", description = "bash or zsh. One script serves both.")
    private String shell = "bash";

    @Override
    public void run() {
        if (!Set.of("bash", "zsh").contains(shell)) {
            throw new BadSetting("SHELL: must be bash or zsh");
        }
        CommandLine root = requireNonNull(command).root().commandLine();
        root.getOut().print(AutoComplete.bash(root.getCommandName(), root));
        root.getOut().flush();
    }

    /** Answers kubectl, which asks a plugin at each press of the key, in every shell that it knows. */
    @Command(name = "__complete", hidden = true)
    static final class ForKubectl implements Runnable {
        @Spec
        private @Nullable CommandSpec command;

        /** The last is the one to complete, and may be empty. */
        @Parameters(arity = "1..*")
        private List<String> words = new ArrayList<>();

        @Override
        public void run() {
            CommandSpec root = requireNonNull(command).root();
            // Completing gives the root another command line.
            PrintWriter out = root.commandLine().getOut();
            String last = words.get(words.size() - 1);
            List<CharSequence> endings = new ArrayList<>();
            AutoComplete.complete(root, words.toArray(String[]::new), words.size() - 1, last.length(), 0, endings);
            endings.forEach(ending -> out.println(last + ending.toString().strip()));
        }
    }
}

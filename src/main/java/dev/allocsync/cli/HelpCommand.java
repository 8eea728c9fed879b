package dev.allocsync.cli;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import picocli.CommandLine.UnmatchedArgumentException;

/** Unlike picocli's, it suggests a command, and does not repeat a word that it does not know. */
@Command(name = "help", description = "Describes a command and its flags.")
final class HelpCommand implements Runnable {
    @Spec
    private @Nullable CommandSpec command;

    @Parameters(arity = "0..1", paramLabel = "COMMAND", description = "Default: list them.")
    private @Nullable String name;

    @Override
    public void run() {
        CommandLine root = requireNonNull(command).root().commandLine();
        CommandLine described = name == null ? root : root.getSubcommands().get(name);
        if (described == null) {
            throw new UnmatchedArgumentException(root, List.of(requireNonNull(name)));
        }
        described.usage(root.getOut());
    }
}

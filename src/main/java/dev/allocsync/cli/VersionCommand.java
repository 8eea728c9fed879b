package dev.allocsync.cli;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(name = "version", description = "Prints the release.")
final class VersionCommand implements Runnable, CommandLine.IVersionProvider {
    @Spec
    private @Nullable CommandSpec command;

    @Override
    public void run() {
        requireNonNull(command).commandLine().getOut().println(getVersion()[0]);
    }

    @Override
    public String[] getVersion() {
        return new String[] {"allocsync " + VersionCommand.class.getPackage().getImplementationVersion()};
    }
}

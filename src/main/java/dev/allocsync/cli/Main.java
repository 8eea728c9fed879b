package dev.allocsync.cli;

import dev.allocsync.cli.importer.ImportCommand;
import dev.allocsync.cli.plan.PlanCommand;
import dev.allocsync.cli.purge.PurgeCommand;
import dev.allocsync.cli.run.RunCommand;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Configurable;
import dev.allocsync.cli.settings.Logging;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

@Command(
        name = "allocsync",
        description = "Keeps Consul's catalog equal to what is really running.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        subcommands = {RunCommand.class, PlanCommand.class, ImportCommand.class, PurgeCommand.class})
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        // On two cores or fewer, the JDK would start a thread for each answer of the API server.
        int parallelism = Math.max(2, Runtime.getRuntime().availableProcessors() - 1);
        System.getProperties()
                .putIfAbsent("java.util.concurrent.ForkJoinPool.common.parallelism", Integer.toString(parallelism));
        Logging.configure(Logging.Format.TEXT, org.slf4j.event.Level.WARN);
        CommandLine line = new CommandLine(new Main());
        for (CommandLine command : line.getSubcommands().values()) {
            if (command.getCommand() instanceof Configurable configurable) {
                configurable
                        .settings()
                        .forEach(setting -> command.getCommandSpec().addOption(setting.option()));
            }
        }
        System.exit(line.setExpandAtFiles(false)
                .setExecutionExceptionHandler(Main::explain)
                .execute(args));
    }

    private static int explain(Exception failure, CommandLine command, CommandLine.ParseResult parsed)
            throws Exception {
        if (!(failure instanceof BadSetting)) {
            throw failure;
        }
        command.getErr().println(failure.getMessage());
        return CommandLine.ExitCode.USAGE;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"allocsync " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}

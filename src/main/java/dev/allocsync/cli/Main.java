package dev.allocsync.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableMap;
import dev.allocsync.cli.check.CheckCommand;
import dev.allocsync.cli.importer.ImportCommand;
import dev.allocsync.cli.plan.PlanCommand;
import dev.allocsync.cli.purge.PurgeCommand;
import dev.allocsync.cli.run.RunCommand;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.LogFormat;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.status.StatusCommand;
import dev.allocsync.model.Text;
import java.io.PrintWriter;
import java.security.Security;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.event.Level;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ScopeType;

@Command(
        name = "allocsync",
        description = "Keeps Consul's catalog equal to what is really running.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = VersionCommand.class)
public final class Main {
    private static final ImmutableMap<String, Supplier<CommandSpec>> COMMANDS = ImmutableMap.of(
            "run", () -> withFlags(new RunCommand(), RunCommand.settings()),
            "check", () -> withFlags(new CheckCommand(), CheckCommand.settings()),
            "plan", () -> withFlags(new PlanCommand(), PlanCommand.settings()),
            "status", () -> withFlags(new StatusCommand(), StatusCommand.settings()),
            "import", () -> withFlags(new ImportCommand(), Set.of()),
            "purge", () -> withFlags(new PurgeCommand(), PurgeCommand.settings()));

    private Main() {}

    public static void main(String[] args) {
        // On two cores or fewer, the JDK would start a thread for each answer of the API server.
        int parallelism = Math.max(2, Runtime.getRuntime().availableProcessors() - 1);
        System.getProperties()
                .putIfAbsent("java.util.concurrent.ForkJoinPool.common.parallelism", Integer.toString(parallelism));
        // The JVM would probe a name's old address for 30 s after a failover, and remember a failed lookup for 10 s.
        Security.setProperty("networkaddress.cache.ttl", "1");
        Security.setProperty("networkaddress.cache.negative.ttl", "1");
        LogFormat.TEXT.install(Level.WARN);
        // UTF-8 whatever the locale.
        System.exit(execute(args, new PrintWriter(System.out, true, UTF_8), new PrintWriter(System.err, true, UTF_8)));
    }

    static int execute(String[] args, PrintWriter out, PrintWriter err) {
        CommandLine line = new CommandLine(new Main());
        // Describing a command costs time at each start, so only one that speaks of the others gets them.
        boolean isAlone = args.length > 0 && COMMANDS.containsKey(args[0]);
        COMMANDS.forEach((name, command) -> {
            if (!isAlone || name.equals(args[0])) {
                line.addSubcommand(name, command.get());
            }
        });
        if (!isAlone) {
            Stream.of(
                            new CompletionCommand(),
                            new CompletionCommand.ForKubectl(),
                            new HelpCommand(),
                            new VersionCommand())
                    .forEach(line::addSubcommand);
        }
        line.setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((mistake, unused) -> UsageErrors.explain(mistake))
                .setExecutionExceptionHandler(Main::explain);
        return UsageErrors.unknownFlag(line, args).map(UsageErrors::explain).orElseGet(() -> line.execute(args));
    }

    private static CommandSpec withFlags(Callable<Integer> command, Set<Setting> settings) {
        CommandSpec spec = CommandSpec.forAnnotatedObject(command);
        settings.forEach(setting -> spec.addOption(setting.option()));
        return spec;
    }

    private static int explain(Exception failure, CommandLine command, CommandLine.ParseResult parsed)
            throws Exception {
        if (!(failure instanceof BadSetting)) {
            throw failure;
        }
        command.getErr().println(Text.oneLine(String.valueOf(failure.getMessage())));
        return CommandLine.ExitCode.USAGE;
    }
}

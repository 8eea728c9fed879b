package dev.allocsync.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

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
        versionProvider = Main.Version.class,
        subcommands = {RunCommand.class, PlanCommand.class, StatusCommand.class, ImportCommand.class, PurgeCommand.class
        })
public final class Main {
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
        addFlags(line, "run", RunCommand.settings());
        addFlags(line, "plan", PlanCommand.settings());
        addFlags(line, "status", StatusCommand.settings());
        addFlags(line, "purge", PurgeCommand.settings());
        line.setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((mistake, unused) -> UsageErrors.explain(mistake))
                .setExecutionExceptionHandler(Main::explain);
        return UsageErrors.unknownFlag(line, args).map(UsageErrors::explain).orElseGet(() -> line.execute(args));
    }

    private static void addFlags(CommandLine line, String command, Set<Setting> settings) {
        CommandSpec spec = requireNonNull(line.getSubcommands().get(command)).getCommandSpec();
        settings.forEach(setting -> spec.addOption(setting.option()));
    }

    private static int explain(Exception failure, CommandLine command, CommandLine.ParseResult parsed)
            throws Exception {
        if (!(failure instanceof BadSetting)) {
            throw failure;
        }
        command.getErr().println(Text.oneLine(String.valueOf(failure.getMessage())));
        return CommandLine.ExitCode.USAGE;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"allocsync " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}

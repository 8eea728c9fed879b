package dev.allocsync.cli.importer;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.files.YamlWriter;
import dev.allocsync.cli.importer.nomad.JobImport;
import dev.allocsync.cli.plan.Diagnostic;
import dev.allocsync.cli.plan.Preview;
import dev.allocsync.cli.plan.Report;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "import",
        description = "Prints the workloads that register what a Nomad job does.",
        footer =
                "%nWhat cannot be carried over, or changes its meaning, is named on standard error. Exits with 1 if the file is no job or the workloads need editing.")
public final class ImportCommand implements Callable<Integer> {
    /** The install that will run the workloads is not known, so none of its limits apply. */
    private static final Install ANY_INSTALL =
            new Install("unknown", CheckTargets.parse("0.0.0.0/0,::/0"), EnumSet.allOf(Feature.class));

    @Spec
    private @Nullable CommandSpec command;

    @Parameters(
            paramLabel = "FILE",
            description = "The JSON of nomad job run -output or nomad job inspect, or - for standard input.")
    private String file = "";

    @Option(
            names = "--address",
            paramLabel = "IP",
            description = "List one allocation at this address, on the job's static ports, instead of selecting Pods.")
    private @Nullable String address;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "The workloads' namespace. Default: none is written.")
    private @Nullable String namespace;

    @Override
    public Integer call() {
        if (address != null && !Hosts.isValid(address)) {
            throw new BadSetting(
                    "--address: " + Text.quote(address) + " is not an IP address or a DNS name, without a port");
        }
        List<InputFile> sources = InputFile.named(file);
        if (!file.equals("-") && Files.isDirectory(Path.of(file))) {
            throw new BadSetting(Text.quote(file) + ": is a folder; give one job's file");
        }
        InputFile source = sources.get(0);
        PrintWriter out = requireNonNull(command).commandLine().getOut();
        PrintWriter err = command.commandLine().getErr();
        try {
            JobImport imported = JobImport.of(
                    source.text(), address, namespace == null ? null : Settings.namespaceArgument(namespace));
            out.print(imported.manifests().stream()
                    .map(manifest -> "---\n" + YamlWriter.write(manifest))
                    .collect(joining()));
            out.flush();
            imported.notes().forEach(note -> err.println("note: " + note));
            Preview preview = new Preview(ANY_INSTALL, IdentityRule.OFF, requireNonNullElse(namespace, "default"));
            imported.manifests().forEach(manifest -> preview.add("the output", new Document(0, manifest, List.of())));
            Report report = preview.report(null);
            report.errors().forEach(error -> err.println("error: " + error));
            return report.valid() ? 0 : 1;
        } catch (UnreadableFile unreadable) {
            err.println("error: " + Diagnostic.of(source.name(), unreadable));
            return 1;
        }
    }
}

package dev.allocsync.cli.importer;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ImmutableSet;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.cli.files.YamlWriter;
import dev.allocsync.cli.plan.Preview;
import dev.allocsync.cli.plan.Report;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.IdentityRule;
import dev.allocsync.model.Install;
import dev.allocsync.model.Text;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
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
        description =
                "Prints the workloads that register what Nomad jobs, Consul's service definitions or a running Consul do.",
        footer =
                "%nWhat cannot be carried over, or changes its meaning, is named on standard error. Exits with 1 if an input cannot be read, nothing is imported, or the workloads need editing.")
public final class ImportCommand implements Callable<Integer> {
    /** The install that will run the workloads is not known, so none of its limits apply. */
    private static final Install ANY_INSTALL =
            Install.of("unknown", CheckTargets.parse("0.0.0.0/0,::/0"), EnumSet.allOf(Feature.class));

    @Spec
    private @Nullable CommandSpec command;

    @Parameters(
            paramLabel = "FILE",
            arity = "0..*",
            description =
                    "Files, folders, or - for standard input: Consul's service definitions in HCL or JSON, or the JSON of its register calls, of its answers or of a Nomad job. With --from-consul, the names of services instead.")
    private List<String> arguments = new ArrayList<>();

    @Option(
            names = "--from-consul",
            description = "Read the named services, or all, from the Consul at CONSUL_HTTP_ADDR.")
    private boolean fromConsul;

    @Option(
            names = "--definitions",
            paramLabel = "PATH",
            description =
                    "With --from-consul: a file or folder with the services' definitions, for the checks that Consul does not reveal.")
    private List<String> definitions = new ArrayList<>();

    @Option(
            names = "--address",
            paramLabel = "IP",
            description =
                    "For a job, list one allocation at this address, on its static ports, instead of selecting Pods. For Consul's services, the address of those that have none.")
    private @Nullable String address;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "The workloads' namespace. Default: none is written.")
    private @Nullable String namespace;

    @Override
    public Integer call() throws IOException {
        checkArguments();
        Importer importer = new Importer(address);
        for (String path : ImmutableSet.copyOf(fromConsul ? definitions : arguments)) {
            read(path, importer);
        }
        if (fromConsul) {
            readConsul(importer);
        }
        Importer.Result result = importer.finish(namespace);
        PrintWriter out = requireNonNull(command).commandLine().getOut();
        PrintWriter err = command.commandLine().getErr();
        result.manifests().forEach(manifest -> out.print("---\n" + YamlWriter.write(manifest)));
        out.flush();
        result.notes().forEach(note -> err.println("note: " + note));
        result.errors().forEach(error -> err.println("error: " + error));
        boolean valid = !result.manifests().isEmpty() && areValid(result.manifests(), err);
        return valid && result.errors().isEmpty() ? 0 : 1;
    }

    private void checkArguments() {
        if (address != null && !Hosts.isValid(address)) {
            throw new BadSetting(
                    "--address: " + Text.quote(address) + " is not an IP address or a DNS name, without a port");
        }
        if (namespace != null) {
            Settings.namespaceArgument(namespace);
        }
        if (!fromConsul && !definitions.isEmpty()) {
            throw new BadSetting("--definitions: works only with --from-consul; otherwise name the files themselves");
        }
        if (!fromConsul && arguments.isEmpty()) {
            throw new BadSetting("FILE: name a file or a folder, - for standard input, or use --from-consul");
        }
        if (fromConsul && arguments.contains("")) {
            throw new BadSetting("--from-consul: the name of a service is empty");
        }
    }

    private static void read(String path, Importer importer) {
        List<InputFile> files = InputFile.named(path, "hcl");
        boolean isFolder = !path.equals("-") && Files.isDirectory(Path.of(path));
        files.forEach(file -> importer.read(file, isFolder));
    }

    private void readConsul(Importer importer) throws IOException {
        Settings settings = new Settings(requireNonNull(command));
        try (ConsulClient consul = BadSetting.unless(() -> new ConsulClient(
                settings.consul(), settings.requestTimeout(), new CompositeMeterRegistry(), () -> false))) {
            importer.read(consul, arguments);
        } catch (ConsulFailure failure) {
            throw new BadSetting("--from-consul: " + failure.getMessage());
        }
    }

    private boolean areValid(List<JsonNode> manifests, PrintWriter err) {
        Preview preview = new Preview(ANY_INSTALL, IdentityRule.OFF, requireNonNullElse(namespace, "default"));
        manifests.forEach(manifest -> preview.add("the output", Document.of(0, manifest)));
        Report report = preview.report(null);
        report.warnings().forEach(warning -> err.println("note: " + warning));
        report.errors().forEach(error -> err.println("error: " + error));
        return report.valid();
    }
}

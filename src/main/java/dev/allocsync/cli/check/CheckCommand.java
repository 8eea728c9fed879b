package dev.allocsync.cli.check;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Joiner;
import com.google.common.collect.Lists;
import dev.allocsync.cli.files.JsonWriter;
import dev.allocsync.cli.files.OutputFormat;
import dev.allocsync.cli.kubernetes.ClusterOptions;
import dev.allocsync.cli.kubernetes.OperatorDeployment;
import dev.allocsync.cli.kubernetes.Operators;
import dev.allocsync.cli.run.RunSettings;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Setting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.consul.AclRule;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Feature;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "check",
        description = "Tells whether an install works, with a cure for all that is wrong. It writes nothing.",
        footer = "%nIt takes the settings from the operator's Deployment, unless you give them."
                + " Exits with 0 if all is well, 1 if not, and 2 for a wrong flag.")
public final class CheckCommand implements Callable<Integer> {
    @Spec
    private @Nullable CommandSpec command;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            description = "That of the operator's Deployment. Default: any.")
    private @Nullable String namespace;

    @Option(
            names = "--consumer-token-file",
            paramLabel = "FILE",
            description = "Compare what this token sees with what is registered.")
    private @Nullable String consumerTokenFile;

    @Option(
            names = "--print-policy",
            paramLabel = "WHOSE",
            description =
                    "Print the smallest ACL policy, of the operator or of a consumer. It asks no server, unless -n is given.")
    private @Nullable String policy;

    @Option(
            names = "--service-prefix",
            split = ",",
            paramLabel = "PREFIX",
            description =
                    "The starts of the services' names. Default: in a policy all names, else those of the workloads.")
    private List<String> prefixes = new ArrayList<>();

    @Mixin
    private OutputFormat output = new OutputFormat();

    @Mixin
    private ClusterOptions cluster = new ClusterOptions();

    /** Those that it takes as flags: the operator's, so that its command line can be copied. */
    public static Set<Setting> settings() {
        return EnumSet.complementOf(EnumSet.of(Setting.SERVICE_PREFIX));
    }

    @Override
    public Integer call() throws IOException {
        boolean isJson = output.isJson();
        for (String prefix : prefixes) {
            if (!prefix.matches("[A-Za-z0-9_.-]{0,100}")) {
                throw new BadSetting("--service-prefix: " + Text.quote(prefix)
                        + " is not the start of a service name: letters, digits, underscores, hyphens and dots");
            }
        }
        Optional<String> home = Optional.ofNullable(namespace).map(Settings::namespaceArgument);
        Settings given = new Settings(requireNonNull(command));
        PrintWriter out = command.commandLine().getOut();
        if (policy != null) {
            List<String> rules = Lists.transform(rulesOf(policy, given, home), AclRule::toString);
            out.print(isJson ? JsonWriter.write(new PrintedPolicy(rules)) : String.join("\n", rules) + "\n");
            out.flush();
            return 0;
        }
        Optional<Token> consumer = Optional.ofNullable(consumerTokenFile).map(CheckCommand::tokenIn);
        KubernetesClient kubernetes = cluster.connect();
        Subject subject;
        try {
            subject = find(given, kubernetes, home);
        } catch (KubernetesClientException unreadable) {
            // The first item says so, and Consul can still be checked.
            subject = Subject.given(given);
        }
        if (subject.deployment() == null) {
            RunSettings.verify(given);
        }
        CheckReport report =
                new Checks(subject, kubernetes, operatorsOf(subject, kubernetes, home), prefixes).run(consumer);
        out.print(isJson ? JsonWriter.write(report) : report.text());
        out.flush();
        return report.ok() ? 0 : 1;
    }

    private record PrintedPolicy(List<String> rules) {}

    private List<AclRule> rulesOf(String whose, Settings given, Optional<String> home) throws IOException {
        if (!Set.of("operator", "consumer").contains(whose)) {
            throw new BadSetting("--print-policy: " + Text.quote(whose) + " is not one of operator, consumer");
        }
        Subject subject = Subject.given(given);
        Optional<String> clusterId = given.clusterId();
        if (home.isPresent()) {
            KubernetesClient kubernetes = cluster.connect();
            try {
                subject = find(given, kubernetes, home);
                clusterId = subject.settings().clusterId().or(new Operators(kubernetes, home)::defaultId);
            } catch (KubernetesClientException failure) {
                throw new BadSetting("--namespace: Kubernetes cannot be read: " + Text.causeOf(failure));
            }
            if (subject.deployment() == null) {
                throw new BadSetting(
                        "--namespace: " + home.get() + " has no Deployment of the operator that you may list");
            }
        }
        Policy rules = subject.policy(clusterId, false);
        Policy.Names services = prefixes.isEmpty() ? Policy.Names.ALL : new Policy.Names(List.of(), prefixes);
        return whose.equals("consumer")
                ? rules.consumer(services)
                : rules.operator(
                        services,
                        subject.settings().features().contains(Feature.UPSTREAMS)
                                ? Policy.Names.ALL
                                : Policy.Names.NONE);
    }

    private Subject find(Settings given, KubernetesClient kubernetes, Optional<String> home) throws IOException {
        Operators operators = new Operators(kubernetes, home.or(given::homeNamespace));
        Optional<String> id = given.clusterId();
        List<OperatorDeployment> found = operators.deployments().stream()
                .filter(deployment -> id.isEmpty() || id.equals(operators.idOf(deployment)))
                .toList();
        if (found.size() > 1) {
            throw new BadSetting("There are several installs: "
                    + Joiner.on(", ").join(found) + ". Choose one with -n or --cluster-id");
        }
        return found.isEmpty()
                ? Subject.given(given)
                : Subject.deployed(requireNonNull(command), kubernetes, found.get(0));
    }

    private static Operators operatorsOf(Subject subject, KubernetesClient kubernetes, Optional<String> home) {
        return new Operators(kubernetes, subject.settings().homeNamespace().or(() -> home));
    }

    /** The message leaves the value out, since it may be the token itself. */
    private static Token tokenIn(String file) {
        try {
            Token token = Token.parse("--consumer-token-file", Files.readString(Path.of(file)));
            if (!token.equals(Token.ANONYMOUS)) {
                return token;
            }
        } catch (IOException | IllegalArgumentException unreadable) {
            // It has the same cure as an empty file.
        }
        throw new BadSetting("--consumer-token-file: names no file that holds a token");
    }
}

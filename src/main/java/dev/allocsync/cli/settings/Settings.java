package dev.allocsync.cli.settings;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toUnmodifiableSet;

import com.google.common.base.CaseFormat;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import dev.allocsync.api.IdentitySpec;
import dev.allocsync.api.ServiceRef;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.Spread;
import dev.allocsync.controller.annotations.SyncOptions;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Feature;
import dev.allocsync.model.GoDuration;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Peers;
import dev.allocsync.model.Policy;
import dev.allocsync.model.Text;
import dev.allocsync.resolve.PolicyCheck;
import dev.allocsync.source.Namespaces;
import dev.allocsync.tls.TlsFiles;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** The settings' values, checked: a flag, else a variable that is not empty, else the default. */
public final class Settings {
    private static final String CLUSTER_ID = "[a-z0-9-]{1,32}";
    private static final String CLUSTER_ID_FORM = "1 to 32 lower-case letters, digits and hyphens";

    private static final String METHOD = "[A-Za-z0-9_-]{1,128}";
    private static final String METHOD_FORM = "the name of an auth method";
    public static final String DNS_LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";

    private final CommandSpec command;
    private final Map<String, String> environment;

    public Settings(CommandSpec command) {
        this(command, System.getenv());
    }

    public Settings(CommandSpec command, Map<String, String> environment) {
        this.command = command;
        this.environment = environment;
    }

    public Mode mode() {
        return choice(Setting.MODE, text(Setting.MODE), Mode.class);
    }

    public Spread spread() {
        return choice(Setting.SPREAD, text(Setting.SPREAD), Spread.class);
    }

    public Optional<String> clusterId() {
        Optional<String> id = matching(Setting.CLUSTER_ID, CLUSTER_ID, CLUSTER_ID_FORM);
        if (id.isEmpty() && !namespaces().isAll()) {
            throw new BadSetting(Setting.CLUSTER_ID, "is required when ALLOCSYNC_NAMESPACES is set");
        }
        return id;
    }

    public Namespaces namespaces() {
        List<String> names = namespaceList(Setting.NAMESPACES);
        if (names.isEmpty() && !text(Setting.NAMESPACES).isEmpty()) {
            throw new BadSetting(Setting.NAMESPACES, "names no namespace; leave it empty to watch all");
        }
        return new Namespaces(Set.copyOf(names));
    }

    private List<String> namespaceList(Setting setting) {
        List<String> names = list(setting);
        names.stream().filter(name -> !name.matches(DNS_LABEL)).findFirst().ifPresent(name -> {
            throw new BadSetting(setting, Text.quote(name) + " is not the name of a namespace");
        });
        return names;
    }

    /** Checks the value of {@code --namespace}. */
    public static String namespaceArgument(String name) {
        if (!name.matches(DNS_LABEL)) {
            throw new BadSetting("--namespace: " + Text.quote(name) + " is not the name of a namespace");
        }
        return name;
    }

    public LogFormat logFormat() {
        return choice(Setting.LOG_FORMAT, text(Setting.LOG_FORMAT), LogFormat.class);
    }

    public Level logLevel() {
        return choice(Setting.LOG_LEVEL, text(Setting.LOG_LEVEL), Level.class);
    }

    public Optional<String> homeNamespace() {
        return matching(Setting.HOME_NAMESPACE, DNS_LABEL, "the name of a namespace");
    }

    /** Any text is a reason, so one that is meant to switch it off would take every service out. */
    private String maintenance() {
        String reason = text(Setting.MAINTENANCE).strip();
        if (reason.matches("(?i)false|off|no|none|null|0")) {
            throw new BadSetting(
                    Setting.MAINTENANCE,
                    Text.quote(reason) + " would be the reason for a drain; leave it empty for no drain");
        }
        return reason;
    }

    public String nodeName() {
        return text(Setting.NODE_NAME);
    }

    public Peers peers() {
        List<String> peers = list(Setting.PEERS).stream().sorted().distinct().toList();
        for (String peer : peers) {
            if (!peer.matches(CLUSTER_ID)) {
                throw new BadSetting(Setting.PEERS, Text.quote(peer) + " is not a cluster id: " + CLUSTER_ID_FORM);
            }
        }
        if (peers.isEmpty()) {
            return Peers.ALL;
        }
        return peers.equals(List.of("none")) ? Peers.NONE : Peers.of(peers);
    }

    public Set<Feature> features() {
        return list(Setting.FEATURES).stream()
                .map(word -> choice(Setting.FEATURES, word, Feature.class))
                .collect(toUnmodifiableSet());
    }

    public SyncOptions syncOptions() {
        SyncOptions options = new SyncOptions(
                matching(
                                Setting.SERVICE_PREFIX,
                                "[A-Za-z0-9_][A-Za-z0-9_.-]{0,253}",
                                "the start of a service name: letters, digits, underscores, hyphens and dots")
                        .orElse(""),
                isOn(Setting.SERVICE_NAMESPACE_SUFFIX),
                isOn(Setting.SYNC_BY_DEFAULT),
                oneLine(Setting.SYNC_TAG).orElseThrow(),
                Set.copyOf(namespaceList(Setting.SYNC_DENY_NAMESPACES)),
                isOn(Setting.SYNC_CLUSTER_IP),
                choice(Setting.SYNC_NODE_ADDRESS, text(Setting.SYNC_NODE_ADDRESS), ServiceRef.NodeAddress.class),
                isOn(Setting.SYNC_LOAD_BALANCER_ENDPOINTS),
                isOn(Setting.SYNC_INGRESS),
                isOn(Setting.SYNC_INGRESS_ADDRESSES));
        if (options.ingress() && !features().containsAll(Set.of(Feature.ANNOTATIONS, Feature.INGRESS))) {
            throw new BadSetting(Setting.SYNC_INGRESS, "needs annotations and ingress in ALLOCSYNC_FEATURES");
        }
        if (options.byDefault() && !features().contains(Feature.ANNOTATIONS)) {
            throw new BadSetting(Setting.SYNC_BY_DEFAULT, "needs annotations in ALLOCSYNC_FEATURES");
        }
        return options;
    }

    public CheckTargets checkTargets() {
        return text(Setting.CHECK_TARGETS).isEmpty()
                ? CheckTargets.DEFAULT
                : parsed(Setting.CHECK_TARGETS, CheckTargets::parse);
    }

    public TlsFiles checkTls() {
        Path certificate = file(Setting.CHECK_CLIENT_CERT);
        Path key = file(Setting.CHECK_CLIENT_KEY);
        if (certificate == null && key != null) {
            throw new BadSetting(Setting.CHECK_CLIENT_KEY, "needs ALLOCSYNC_CHECK_CLIENT_CERT");
        }
        if (certificate != null && key == null) {
            throw new BadSetting(Setting.CHECK_CLIENT_CERT, "needs ALLOCSYNC_CHECK_CLIENT_KEY");
        }
        if (certificate != null && text(Setting.CHECK_TARGETS).isEmpty()) {
            throw new BadSetting(
                    Setting.CHECK_CLIENT_CERT,
                    "needs ALLOCSYNC_CHECK_TARGETS, or any workload could have it presented to any address");
        }
        return BadSetting.unless(() -> new TlsFiles("ALLOCSYNC_CHECK", file(Setting.CHECK_CACERT), certificate, key));
    }

    public InetSocketAddress httpAddress() {
        int port = port(Setting.HTTP_PORT);
        return text(Setting.HTTP_BIND).isEmpty()
                ? new InetSocketAddress(port)
                : new InetSocketAddress(parsed(Setting.HTTP_BIND, InetAddresses::forString), port);
    }

    public Optional<String> authMethod() {
        Optional<String> method = matching(Setting.AUTH_METHOD, METHOD, METHOD_FORM);
        if (method.isEmpty() && isOn(Setting.REQUIRE_IDENTITY)) {
            throw new BadSetting(Setting.REQUIRE_IDENTITY, "needs ALLOCSYNC_AUTH_METHOD");
        }
        return method;
    }

    public Optional<String> authAudience() {
        Optional<String> audience = oneLine(Setting.AUTH_AUDIENCE);
        if (audience.isPresent() && authMethod().isEmpty()) {
            throw new BadSetting(Setting.AUTH_AUDIENCE, "needs ALLOCSYNC_AUTH_METHOD");
        }
        return audience;
    }

    public Optional<String> defaultIdentity() {
        Optional<String> account =
                matching(Setting.DEFAULT_IDENTITY, IdentitySpec.NAME, "the name of a ServiceAccount");
        if (account.isPresent() && authMethod().isEmpty()) {
            throw new BadSetting(Setting.DEFAULT_IDENTITY, "needs ALLOCSYNC_AUTH_METHOD");
        }
        return account;
    }

    public Policy policy() {
        Policy policy = new Policy(
                parsed(Setting.DEFAULT_TAGS, PolicyText::tags),
                parsed(Setting.DEFAULT_META, PolicyText::meta),
                parsed(Setting.SERVICE_NAMES, PolicyText::serviceNames),
                maintenance());
        PolicyCheck.firstMistakeIn(policy).ifPresent(mistake -> {
            throw new BadSetting(mistake.message());
        });
        return policy;
    }

    public Optional<String> loginMethod() {
        Optional<String> method = matching(Setting.LOGIN_METHOD, "(default/)?" + METHOD, METHOD_FORM);
        for (String token : List.of("CONSUL_HTTP_TOKEN", "CONSUL_HTTP_TOKEN_FILE")) {
            if (method.isPresent()
                    && !Strings.nullToEmpty(environment.get(token)).isBlank()) {
                throw new BadSetting(Setting.LOGIN_METHOD, "replaces " + token + "; set only one of the two");
            }
        }
        return method;
    }

    /** The message leaves the value out, since it may be the token itself. */
    public Path loginTokenFile() {
        Path file = Path.of(text(Setting.LOGIN_TOKEN_FILE));
        if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
            throw new BadSetting(
                    Setting.LOGIN_TOKEN_FILE,
                    "names no file that can be read; its default is the Pod's ServiceAccount token");
        }
        return file;
    }

    public Optional<String> selfAddress() {
        String address = text(Setting.SELF_ADDRESS);
        if (!address.isEmpty() && !Hosts.isValid(address)) {
            throw new BadSetting(
                    Setting.SELF_ADDRESS, Text.quote(address) + " is not an IP address or a DNS name, without a port");
        }
        return Optional.of(address).filter(given -> !given.isEmpty());
    }

    /** Empty for the port of {@code CONSUL_HTTP_ADDR}. */
    public OptionalInt agentPort() {
        return text(Setting.AGENT_PORT).isEmpty() ? OptionalInt.empty() : OptionalInt.of(port(Setting.AGENT_PORT));
    }

    public ConsulSettings consul() {
        Map<String, String> variables = new HashMap<>(environment);
        List.of(Setting.CONSUL_NAMESPACE, Setting.CONSUL_PARTITION, Setting.LOGIN_DATACENTER)
                .forEach(setting -> variables.put(setting.variable(), text(setting)));
        ConsulSettings consul = BadSetting.unless(() -> ConsulSettings.from(variables));
        if (consul.addresses().size() > 1 && mode() == Mode.AGENT) {
            throw new BadSetting("CONSUL_HTTP_ADDR: agent mode needs one agent, so it takes no list");
        }
        return consul;
    }

    /** A client that refuses to write. */
    public ConsulClient reader(ConsulSettings connection) {
        return BadSetting.unless(
                () -> new ConsulClient(connection, requestTimeout(), new CompositeMeterRegistry(), () -> false));
    }

    public Duration requestTimeout() {
        return duration(Setting.REQUEST_TIMEOUT, "100ms", "1h");
    }

    public Duration duration(Setting setting, String shortest, String longest) {
        Duration duration = parsed(setting, GoDuration::parse);
        if (duration.compareTo(GoDuration.parse(shortest)) < 0 || duration.compareTo(GoDuration.parse(longest)) > 0) {
            throw new BadSetting(setting, Text.quote(text(setting)) + " is not from " + shortest + " to " + longest);
        }
        return duration;
    }

    public boolean isOn(Setting setting) {
        return switch (text(setting).toLowerCase(Locale.ROOT)) {
            case "true", "t", "1" -> true;
            case "false", "f", "0" -> false;
            default -> throw new BadSetting(setting, Text.quote(text(setting)) + " is not true or false");
        };
    }

    private <E extends Enum<E>> E choice(Setting setting, String word, Class<E> kind) {
        List<E> choices = List.of(kind.getEnumConstants());
        return choices.stream()
                .filter(choice -> wordOf(choice).equalsIgnoreCase(word))
                .findFirst()
                .orElseThrow(() -> new BadSetting(
                        setting,
                        Text.quote(word) + " is not one of "
                                + choices.stream().map(Settings::wordOf).collect(joining(", "))));
    }

    private static String wordOf(Enum<?> choice) {
        return CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.LOWER_CAMEL, choice.name());
    }

    private Optional<String> oneLine(Setting setting) {
        return matching(setting, "\\P{Cc}{1,255}", "one line of at most 255 characters");
    }

    private Optional<String> matching(Setting setting, String regex, String form) {
        String text = text(setting);
        if (!text.isEmpty() && !text.matches(regex)) {
            throw new BadSetting(setting, Text.quote(text) + " is not " + form);
        }
        return Optional.of(text).filter(given -> !given.isEmpty());
    }

    private String text(Setting setting) {
        OptionSpec option = command.findOption(setting.flag());
        // A command may have a flag of its own under a setting's name, as check's list of prefixes is.
        String flag = option == null || option.isMultiValue() ? null : option.getValue();
        String given = Strings.nullToEmpty(flag != null ? flag : environment.get(setting.variable()))
                .strip();
        return given.isEmpty() ? setting.usual() : given;
    }

    private int port(Setting setting) {
        Integer port = Ints.tryParse(text(setting));
        if (port == null || port < 1 || port > 65535) {
            throw new BadSetting(setting, Text.quote(text(setting)) + " is not a port from 1 to 65535");
        }
        return port;
    }

    private @Nullable Path file(Setting setting) {
        return text(setting).isEmpty() ? null : parsed(setting, Path::of);
    }

    private List<String> list(Setting setting) {
        return Splitter.on(',').trimResults().omitEmptyStrings().splitToList(text(setting));
    }

    private <T> T parsed(Setting setting, Function<String, T> parser) {
        try {
            return parser.apply(text(setting));
        } catch (IllegalArgumentException malformed) {
            throw new BadSetting(setting, Text.causeOf(malformed));
        }
    }
}

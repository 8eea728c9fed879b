package dev.allocsync.e2e.rig;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import javax.naming.Context;
import javax.naming.NameNotFoundException;
import javax.naming.directory.DirContext;
import javax.naming.directory.InitialDirContext;
import org.jspecify.annotations.Nullable;

/** A real Consul server on loopback, which is also the agent. The test's own requests have every right. */
public final class Consul implements AutoCloseable {
    /** Consul sends it from 1.9 on, and the operator then makes its writes conditional. */
    public static final String HEADER_OF_1_9 = "X-Consul-Default-ACL-Policy";

    private final Path dir = Scratch.directory("consul");
    private final int httpPort;
    private final int httpsPort;
    private final int dnsPort = Ports.free();
    private final int serfPort = Ports.free();
    private final String node;
    private final String rootToken;
    private final Options options;
    private final ConsulConsumer consumer;
    private int wipes;
    private int loggedBefore;
    private Child server;

    private Consul(Options options) {
        this.options = options;
        httpPort = options.httpPort == 0 ? Ports.free() : options.httpPort;
        httpsPort = options.httpsPort == 0 ? Ports.free() : options.httpsPort;
        node = options.nodeName.isEmpty() ? "consul-" + httpPort : options.nodeName;
        rootToken = options.acls ? options.rootToken : "";
        consumer = new ConsulConsumer(url(), rootToken);
        Io.write(dir.resolve("base.json"), configuration().toString());
        Io.write(dir.resolve("more.json"), options.more);
        Io.write(dir.resolve("more.hcl"), options.hcl);
        launch();
    }

    public static Consul start() {
        return start(new Options());
    }

    public static Consul start(Options options) {
        return new Consul(options).awaitReady();
    }

    /** Starts several servers that elect a leader among them. */
    public static List<Consul> startServers(int count) {
        return startServers(count, new Options());
    }

    public static List<Consul> startServers(int count, Options options) {
        List<Consul> servers = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            servers.add(new Consul(options.member(count, servers)));
        }
        servers.forEach(Consul::awaitReady);
        return servers;
    }

    /** Starts the servers of {@code dc1}, the primary datacenter, and of {@code dc2}, which replicates its tokens. */
    public static List<Consul> startDatacenters() {
        Options options = new Options().acls();
        int wanPort = Ports.free();
        Consul primary = start(options.config("{\"ports\": {\"serf_wan\": %d}}".formatted(wanPort)));
        return List.of(primary, start(options.member(1, List.of()).config("""
                {"datacenter": "dc2", "ports": {"serf_wan": %d},
                 "retry_join_wan": ["127.0.0.1:%d"], "retry_interval_wan": "200ms",
                 "acl": {"enable_token_replication": true, "tokens": {"replication": "%s"}}}
                """.formatted(
                        Ports.free(), wanPort, primary.rootToken))));
    }

    /** Starts an agent that is no server, with the servers' options. */
    public static Consul startClient(List<Consul> servers) {
        return startClient(servers, options -> options);
    }

    public static Consul startClient(List<Consul> servers, UnaryOperator<Options> changes) {
        return start(changes.apply(servers.get(0).options.member(0, servers)));
    }

    public String url() {
        return "http://" + options.address + ":" + httpPort;
    }

    /** Only with {@link Options#tls}. The certificate is for its address and server.dc1.consul. */
    public String httpsUrl() {
        return "https://" + options.address + ":" + httpsPort;
    }

    public int dnsPort() {
        return dnsPort;
    }

    /** Not for a Consul in a container. */
    public long pid() {
        return process().pid();
    }

    /** Not for a Consul in a container. */
    public Child process() {
        return (Child) server;
    }

    public String node() {
        return node;
    }

    /** The management token; empty without ACLs. */
    public String rootToken() {
        return rootToken;
    }

    /** Creates a token with these rules, in HCL. */
    public Token token(String rules) {
        String policy = "policy-" + UUID.randomUUID();
        put(
                "/v1/acl/policy",
                Json.object().put("Name", policy).put("Rules", rules).toString());
        JsonNode token = put("/v1/acl/token", "{\"Policies\": [{\"Name\": \"" + policy + "\"}]}");
        return new Token(
                token.path("AccessorID").asText(), token.path("SecretID").asText());
    }

    /** Replaces the rules of a token that {@link #token} made. */
    public void setRules(Token token, String rules) {
        JsonNode policy = get("/v1/acl/token/" + token.accessor()).at("/Policies/0");
        put(
                "/v1/acl/policy/" + policy.path("ID").asText(),
                Json.object()
                        .put("Name", policy.path("Name").asText())
                        .put("Rules", rules)
                        .toString());
    }

    public JsonNode get(String path) {
        return call("GET", path, "");
    }

    public JsonNode put(String path, String body) {
        return call("PUT", path, body);
    }

    public JsonNode delete(String path) {
        return call("DELETE", path, "");
    }

    /** Returns the answer whatever its status. */
    public HttpResponse<String> send(String method, String path, String body) {
        return Http.send(HttpRequest.newBuilder(URI.create(url() + path))
                .header("X-Consul-Token", rootToken)
                .method(method, HttpRequest.BodyPublishers.ofString(body)));
    }

    public List<Instance> instances(String service) {
        return consumer.instances(service);
    }

    /** What a consumer gets. */
    public List<Instance> passing(String service) {
        return consumer.passing(service);
    }

    /** Every instance but Consul's own. It takes several reads, so it is no snapshot. */
    public List<Instance> instances() {
        List<Instance> all = new ArrayList<>();
        for (JsonNode entry : get("/v1/catalog/nodes")) {
            String name = entry.path("Node").asText();
            JsonNode services = get("/v1/catalog/node/" + name).path("Services");
            Map<String, ArrayNode> checks = new HashMap<>();
            get("/v1/health/node/" + name)
                    .forEach(check -> checks.computeIfAbsent(
                                    check.path("ServiceID").asText(),
                                    id -> Json.object().arrayNode())
                            .add(check));
            services.forEach(service -> all.add(Instance.of(
                    name,
                    service,
                    checks.getOrDefault(
                            service.path("ID").asText(), Json.object().arrayNode()))));
        }
        all.removeIf(instance -> instance.service().equals("consul"));
        return all;
    }

    /** Asks Consul's DNS for records such as {@code A} or {@code SRV}. */
    @SuppressWarnings({"JdkObsolete", "BanJNDI"}) // JNDI's DNS provider takes a Hashtable, and returns only text.
    public List<String> dns(String name, String type) {
        return Io.get(() -> {
            DirContext resolver = new InitialDirContext(new Hashtable<>(Map.of(
                    Context.INITIAL_CONTEXT_FACTORY,
                    "com.sun.jndi.dns.DnsContextFactory",
                    Context.PROVIDER_URL,
                    "dns://" + options.address + ":" + dnsPort)));
            try {
                var records = resolver.getAttributes(name, new String[] {type}).get(type);
                return records == null
                        ? List.<String>of()
                        : Collections.list(records.getAll()).stream()
                                .map(Object::toString)
                                .toList();
            } catch (NameNotFoundException e) {
                return List.of();
            } finally {
                resolver.close();
            }
        });
    }

    public String log() {
        return server.log();
    }

    /** Kills it. Its data stays. */
    public void stop() {
        server.close();
    }

    /** Brings it back on the same ports. */
    public void restart() {
        stop();
        launch();
        awaitReady();
    }

    /** With this in place of {@link Options#config}. */
    public void restartWith(String json) {
        Io.write(dir.resolve("more.json"), json);
        restart();
    }

    public void restartWithoutData() {
        wipes++;
        restart();
    }

    @Override
    public void close() {
        stop();
    }

    String tail() {
        return server.tail();
    }

    private String serfAddress() {
        return options.address + ":" + serfPort;
    }

    private JsonNode call(String method, String path, String body) {
        HttpResponse<String> response = send(method, path, body);
        assertThat(response.statusCode())
                .as("%s %s: %s", method, path, response.body())
                .isEqualTo(200);
        return Json.parse(response.body());
    }

    private void launch() {
        Path log = dir.resolve("consul.log");
        loggedBefore = Files.exists(log) ? Io.read(log).length() : 0;
        List<String> args = List.of(
                "agent",
                "-config-file=" + dir.resolve("base.json"),
                "-config-file=" + dir.resolve("more.json"),
                "-config-file=" + dir.resolve("more.hcl"),
                "-data-dir=" + dir.resolve("data-" + wipes));
        server = Command.of("consul").args(args).start(log);
    }

    /**
     * Before the agent's first sync, its services do not reach the catalog. That sync adds the tagged addresses. A
     * leader that is still setting up ACLs may register the member at that moment and so remove them for minutes, and
     * then only the log tells.
     */
    private Consul awaitReady() {
        server.awaitReady(() -> {
            JsonNode listed = get("/v1/catalog/node/" + node + "?consistent").path("Node");
            assertThat(listed).as("its node").isNotEmpty();
            assertThat(!listed.path("TaggedAddresses").isEmpty()
                            || log().indexOf("Synced node info", loggedBefore) >= 0)
                    .as("it has synced its node")
                    .isTrue();
        });
        return this;
    }

    private ObjectNode configuration() {
        ObjectNode config = Json.object()
                .put("server", options.servers > 0)
                .put("bootstrap_expect", options.servers)
                .put("node_name", node)
                .put("bind_addr", options.address)
                .put("client_addr", options.address)
                .put("disable_update_check", true)
                .put("ui", true)
                .put("retry_interval", "200ms");
        options.join.forEach(config.putArray("retry_join")::add);
        config.putObject("performance").put("raft_multiplier", 1);
        ObjectNode ports = config.putObject("ports")
                .put("http", httpPort)
                .put("dns", dnsPort)
                .put("server", Ports.free())
                .put("serf_lan", serfPort)
                .put("serf_wan", -1)
                .put("grpc", -1);
        if (ConsulRelease.underTest().isAtLeast(1, 14)) {
            // Else every server binds port 8503. Older releases refuse the key.
            ports.put("grpc_tls", -1);
        }
        if (options.posesAsRecent && !ConsulRelease.underTest().isAtLeast(1, 9)) {
            config.putObject("http_config")
                    .putObject("response_headers")
                    .put(HEADER_OF_1_9, options.acls ? "deny" : "allow");
        }
        if (options.acls) {
            config.put("primary_datacenter", "dc1")
                    .putObject("acl")
                    .put("enabled", true)
                    .put("default_policy", "deny")
                    .putObject("tokens")
                    .put("master", rootToken)
                    .put("agent", rootToken);
        }
        if (options.authority != null) {
            Authority.Issued issued = options.authority.issue("server.dc1.consul", options.address);
            ports.put("https", httpsPort);
            config.put("ca_file", options.authority.certificate().toString())
                    .put("cert_file", issued.certificate().toString())
                    .put("key_file", issued.key().toString())
                    .put("verify_incoming_https", options.mutual);
        }
        return config;
    }

    public record Token(String accessor, String secret) {}

    public static final class Options {
        private boolean acls;
        private @Nullable Authority authority;
        private boolean mutual;
        private boolean posesAsRecent = true;
        private String more = "{}";
        private String hcl = "";
        private String nodeName = "";
        private String address = "127.0.0.1";
        private int httpPort;
        private int httpsPort;
        private int servers = 1;
        private List<String> join = List.of();
        private String rootToken = UUID.randomUUID().toString();

        /** @param expected how many servers elect the first leader; 0 makes a client */
        private Options member(int expected, List<Consul> others) {
            Options member = new Options();
            member.acls = acls;
            member.authority = authority;
            member.mutual = mutual;
            member.posesAsRecent = posesAsRecent;
            member.more = more;
            member.address = address;
            member.rootToken = rootToken;
            member.servers = expected;
            member.join = others.stream().map(Consul::serfAddress).toList();
            return member;
        }

        /** Without {@link #HEADER_OF_1_9}, unless this Consul sends it by itself. */
        public Options undisguised() {
            posesAsRecent = false;
            return this;
        }

        public Options nodeName(String name) {
            nodeName = name;
            return this;
        }

        public Options address(String loopback) {
            address = loopback;
            return this;
        }

        public Options httpPort(int port) {
            httpPort = port;
            return this;
        }

        public Options httpsPort(int port) {
            httpsPort = port;
            return this;
        }

        /** ACLs that deny by default. */
        public Options acls() {
            acls = true;
            return this;
        }

        /** HTTPS, besides the plain port that the test reads from. */
        public Options tls(Authority issuer) {
            authority = issuer;
            return this;
        }

        public Options mutualTls(Authority issuer) {
            mutual = true;
            return tls(issuer);
        }

        /** A file of definitions, which other members do not get. */
        public Options hcl(String text) {
            hcl = text;
            return this;
        }

        /** More of Consul's own configuration, in JSON. */
        public Options config(String json) {
            more = json;
            return this;
        }
    }
}

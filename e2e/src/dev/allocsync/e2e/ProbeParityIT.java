package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.RawTarget.STAY;
import static dev.allocsync.e2e.rig.Waiting.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.allocsync.e2e.rig.Authority;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Instance;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.OpensslTarget;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.RawTarget;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The operator's probes and a real agent's give each target the same status, but for what docs/checks.md lists. */
class ProbeParityIT {
    private static final String PASSING = "passing";
    private static final String CRITICAL = "critical";
    private static final String OK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    private static final String MISSING = "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n";
    private static final String EC = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 ";
    private static final String UNVERIFIED = "type: http, protocol: https, tlsSkipVerify: true";

    private final List<Case> cases = new ArrayList<>();

    /** The web server's answers, by path and query. */
    private final Map<String, UnaryOperator<String>> pages = new ConcurrentHashMap<>();

    private int web;

    private record Case(String name, int port, String check, String byOperator, String byAgent) {
        /** It starts with a status that is wrong, so that the right one shows a probe. */
        String service() {
            boolean warns = byAgent.equals("warning");
            boolean fails = byAgent.equals(CRITICAL) && byOperator.equals(CRITICAL);
            return "{name: parity-%s, port: %d, checks: [{interval: 3s, timeout: %s, initialStatus: %s, %s}]}"
                    .formatted(name, port, fails ? "3s" : "30s", warns ? CRITICAL : "warning", check);
        }
    }

    @EndToEnd
    void theOperatorAndAnAgentAgree(Rig rig) {
        web = rig.own(new RawTarget("127.0.0.1", this::answer)).port();
        statuses();
        oddAnswers();
        requests();
        redirects(rig);
        tls(rig);
        tcpAndGrpc(rig);
        Stage operator = rig.shared(Mode.CATALOG);
        Stage agent = rig.shared(Mode.AGENT);

        for (List<Case> some : Lists.partition(cases, 100)) {
            String spec = "allocations: [{name: a, address: 127.0.0.1}]\nservices: [%s]"
                    .formatted(some.stream().map(Case::service).collect(joining(", ")));
            Stream.of(operator, agent).forEach(stage -> stage.apply(some.get(0).name(), spec));
        }

        eventually(() -> assertThat(
                        Stream.concat(surprises(operator), surprises(agent)).collect(joining("\n")))
                .isEmpty());
    }

    private Stream<String> surprises(Stage stage) {
        List<Instance> instances = stage.instances();
        return cases.stream().flatMap(one -> {
            String right = stage.mode() == Mode.AGENT ? one.byAgent() : one.byOperator();
            List<Instance.Check> checks = instances.stream()
                    .filter(instance -> instance.service().equals("parity-" + one.name()))
                    .flatMap(instance -> instance.checks().stream())
                    .toList();
            return checks.size() == 1 && checks.get(0).status().matches(right)
                    ? Stream.empty()
                    : Stream.of("%s, %s: not %s but %s".formatted(one.name(), stage.mode(), right, checks));
        });
    }

    private void statuses() {
        for (int code : new int[] {200, 204, 206, 299}) {
            answers("status-" + code, PASSING, "HTTP/1.1 " + code + " X\r\n\r\n");
        }
        for (int code : new int[] {101, 300, 304, 401, 404, 503, 999}) {
            answers("status-" + code, CRITICAL, "HTTP/1.1 " + code + " X\r\n\r\n");
        }
        answers("status-429", "warning", "HTTP/1.1 429 X\r\n\r\n");
    }

    private void oddAnswers() {
        String head = "HTTP/1.1 200 OK\r\n";
        answers("bare-line-feeds", PASSING, "HTTP/1.1 200 OK\n\n");
        answers("mixed-line-ends", PASSING, "HTTP/1.1 200 OK\nA: b\r\nC: d\n\r\n");
        answers("http-1-0", PASSING, "HTTP/1.0 200 OK\r\n\r\nfine");
        answers("http-1-2", PASSING, "HTTP/1.2 200 OK\r\n\r\n");
        answers("http-2-0", PASSING, "HTTP/2.0 200 OK\r\n\r\n");
        answers("no-reason", PASSING, "HTTP/1.1 200\r\n\r\n");
        answers("odd-reason", PASSING, "HTTP/1.1 200 \u00e9\1 ok\r\n\r\n");
        answers("long-reason", PASSING, "HTTP/1.1 200 " + "x".repeat(5000) + "\r\n\r\n");
        answers("two-spaces", PASSING, "HTTP/1.1  200 OK\r\n\r\n");
        answers("folded-header", PASSING, head + "A: b\r\n c\r\n\r\n");
        answers("space-in-name", PASSING, head + "A b: c\r\n\r\n");
        answers("space-before-colon", PASSING, head + "A : c\r\n\r\n");
        // An agent's verdict depends on the Go that built it, and not on its own release.
        page("/empty-name", head + ": c\r\n\r\n");
        cases.add(new Case("empty-name", web, "type: http, path: /empty-name", PASSING, PASSING + "|" + CRITICAL));
        answers("high-bytes", PASSING, head + "A: \u00e9\u00ff\r\n\r\n");
        answers("large-headers", PASSING, head + ("A: " + "x".repeat(1000) + "\r\n").repeat(50) + "\r\n");
        answers("same-length-twice", PASSING, head + "Content-Length: 0\r\nContent-Length: 0\r\n\r\n");
        answers(
                "length-and-chunks",
                PASSING,
                head + "Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
        answers("chunks-in-1-0", PASSING, "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
        answers("broken-chunks", PASSING, head + "Transfer-Encoding: chunked\r\n\r\nzz\r\n");
        answers("short-body", PASSING, head + "Content-Length: 10\r\n\r\nabc");
        answers("large-body", PASSING, head + "\r\n" + "x".repeat(300_000));
        answers("broken-gzip", PASSING, head + "Content-Encoding: gzip\r\n\r\nplain");
        answers("kept-alive", PASSING, OK + STAY);
        answers("interim", PASSING, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK);
        answers("interim-alone", CRITICAL, "HTTP/1.1 100 Continue\r\n\r\n");
        answers("nothing", CRITICAL, "");
        answers("not-http", CRITICAL, "SSH-2.0-x\r\n");
        answers("other-protocol", CRITICAL, "RTSP/1.0 200 OK\r\n\r\n");
        answers("lower-case", CRITICAL, "http/1.1 200 OK\r\n\r\n");
        answers("no-minor-version", CRITICAL, "HTTP/2 200 OK\r\n\r\n");
        answers("blank-line-first", CRITICAL, "\r\n" + OK);
        answers("four-digits", CRITICAL, "HTTP/1.1 0200 OK\r\n\r\n");
        answers("tabs", CRITICAL, "HTTP/1.1\t200\tOK\r\n\r\n");
        answers("cut-short", CRITICAL, head + "A: b\r\n");
        answers("status-line-alone", CRITICAL, head);
        answers("no-colon", CRITICAL, head + "nonsense\r\n\r\n");
        answers("folded-first", CRITICAL, head + " A: b\r\n\r\n");
        answers("two-lengths", CRITICAL, head + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab");
        answers("bad-length", CRITICAL, head + "Content-Length: many\r\n\r\n");
        answers("negative-length", CRITICAL, head + "Content-Length: -1\r\n\r\n");
        answers("unknown-encoding", CRITICAL, head + "Transfer-Encoding: rot13\r\n\r\n");
        answers("silent", CRITICAL, STAY);
        page("/huge-headers", head + "A: " + "x".repeat(70_000) + "\r\n\r\n");
        cases.add(new Case("huge-headers", web, "type: http, path: /huge-headers", CRITICAL, PASSING));
    }

    private void requests() {
        sends("fragment", "/#/home", "/");
        sends("fragment-after-query", "/f?a=1#b?c", "/f?a=1");
        sends("escaped-sharp", "/f%23a", "/f%23a");
        sends("no-slash", "bare?x", "/bare?x");
        sends("empty-query", "/q?", "/q?");
        sends("odd-query", "/q?a|b={c}&d=\"e f\"", "/q?a|b={c}&d=\"e%20f\"");
        sends("odd-path", "/a|b{c}(d)%2F%41+", "/a%7Cb%7Bc%7D%28d%29/A+");
        sends("legal-path", "/a;b=(c)[d]*!%2f", "/a;b=(c)[d]*!%2f");
        sends("dots", "/a/../b//c/.", "/a/../b//c/.");
        sends("unicode", "/é 100%", "/%C3%A9%20100%25");
        expects("head", "method: HEAD", "HEAD .*");
        expects("lower-case-method", "method: purge", "purge .*");
        expects("empty-post", "method: POST", "POST .*\nContent-Length: 0\n.*");
        expects("get-with-body", "body: ping", "GET .*\nping");
        expects("host", "header: {host: [my_app.test]}", ".*\nHost: my_app.test\n.*");
        expects("user-agent", "header: {A: [b]}", ".*\nUser-Agent: Consul Health Check\n.*");
    }

    private void redirects(Rig rig) {
        String here = "http://127.0.0.1:" + web;
        page("/login", OK);
        page("/dir/sibling?a|b", OK);
        page("/dir/query?new", OK);
        page("/a%20b/%C3%A9", OK);
        for (int code : new int[] {301, 302, 303, 307, 308}) {
            String path = "/post-" + code;
            page(path, redirect(code, path + "/next"));
            String right = code < 307 ? "GET .*\nX-Key: k\n(.*\n)?" : "POST .*\nX-Key: k\n.*ping";
            pages.put(path + "/next", request -> request.matches("(?s)" + right) ? OK : MISSING);
            same(
                    "post-" + code,
                    PASSING,
                    web,
                    "type: http, method: POST, body: ping, header: {X-Key: [k]}, path: " + path);
        }
        leadsTo("login", PASSING, "/login");
        leadsTo("absolute", PASSING, here + "/login#top");
        leadsTo("no-scheme", PASSING, "//127.0.0.1:" + web + "/login");
        leadsTo("upper-case", PASSING, "HTTP://user@127.0.0.1:" + web + "/login");
        leadsTo("sibling", PASSING, "sibling?a|b");
        leadsTo("parent", PASSING, "../../x/.././login");
        leadsTo("query", PASSING, "?new");
        leadsTo("unescaped", PASSING, "/a b/\u00c3\u00a9");
        leadsTo("other-port", PASSING, "http://127.0.0.1:" + rig.http().port());
        leadsTo("missing", CRITICAL, "/missing");
        leadsTo("loop", CRITICAL, "loop");
        leadsTo("nowhere", CRITICAL, "");
        leadsTo("broken-escape", CRITICAL, "/login%");
        leadsTo("ftp", CRITICAL, "ftp://127.0.0.1:" + web + "/login");
        leadsTo("closed-port", CRITICAL, "http://127.0.0.1:" + Ports.free());
        String secure = "https://127.0.0.1:"
                + rig.https(Authority.shared().issue("127.0.0.1")).port();
        leadsTo("untrusted", CRITICAL, secure);
        same("to-https", PASSING, web, "type: http, path: /dir/untrusted, tlsSkipVerify: true");
        page("/keeps-host", redirect(302, "/host"));
        same("keeps-host", PASSING, web, "type: http, path: /keeps-host, header: {Host: [my_app.test]}");

        page("/hop-0", OK);
        for (int hops = 1; hops <= 11; hops++) {
            page("/hop-" + hops, redirect(302, "/hop-" + (hops - 1)));
        }
        same("hops-9", PASSING, web, "type: http, path: /hop-9");
        cases.add(new Case("hops-10", web, "type: http, path: /hop-10", PASSING, CRITICAL));
        same("hops-11", CRITICAL, web, "type: http, path: /hop-11");
        page(
                "/away",
                redirect(
                        302,
                        "http://127.0.0.2:"
                                + rig.http("127.0.0.2", Ports.free()).port()));
        cases.add(new Case("other-host", web, "type: http, path: /away", CRITICAL, PASSING));
    }

    private void tls(Rig rig) {
        Authority.Issued plain = OpensslTarget.selfSigned(EC + "-subj /CN=app");
        int port = rig.own(new OpensslTarget(plain)).port();
        same("self-signed", PASSING, port, UNVERIFIED);
        same("self-signed-verified", CRITICAL, port, "type: http, protocol: https");
        same("http-to-tls", CRITICAL, port, "type: http");
        same("tls-to-http", CRITICAL, rig.http().port(), UNVERIFIED);
        Map.of(
                        "no-issuer", "-newkey rsa:2048 -subj / -addext subjectAltName=critical,DNS:localhost",
                        "no-names", EC + "-subj /",
                        "unknown-extension", EC + "-subj /CN=app -addext 1.2.3.4=critical,DER:05:00",
                        "not-for-signing", EC + "-subj /CN=app -addext keyUsage=critical,keyCertSign",
                        "sha-1", EC + "-subj /CN=app -sha1",
                        "p-521", "-newkey ec -pkeyopt ec_paramgen_curve:P-521 -subj /CN=app")
                .forEach((name, options) -> {
                    int odd = rig.own(
                                    new OpensslTarget(OpensslTarget.selfSigned(options), "-cipher", "ALL:@SECLEVEL=0"))
                            .port();
                    same(name, PASSING, odd, UNVERIFIED);
                    if (name.equals("no-issuer")) {
                        same("no-issuer-verified", CRITICAL, odd, "type: http, protocol: https");
                    }
                });
        same(
                "tls-1-2",
                PASSING,
                rig.own(new OpensslTarget(plain, "-tls1_2", "-cipher", "CHACHA20"))
                        .port(),
                UNVERIFIED);
        same(
                "asks-for-certificate",
                PASSING,
                rig.own(new OpensslTarget(plain, "-verify", "1")).port(),
                UNVERIFIED);
        same(
                "needs-certificate",
                CRITICAL,
                rig.own(new OpensslTarget(plain, "-Verify", "1")).port(),
                UNVERIFIED);
    }

    private void tcpAndGrpc(Rig rig) {
        int closed = Ports.free();
        int hangsUp = rig.tcp().port();
        int grpc = rig.grpc()
                .serving("shop.Cart", true)
                .serving("a/b", true)
                .serving("shop.Till", false)
                .port();
        int secure = rig.grpc(Authority.shared().issue("127.0.0.1")).port();
        same("tcp-open", PASSING, web, "type: tcp");
        same("tcp-hangs-up", PASSING, hangsUp, "type: tcp");
        same("tcp-closed", CRITICAL, closed, "type: tcp");
        same("http-closed", CRITICAL, closed, "type: http");
        same("http-to-grpc", CRITICAL, grpc, "type: http");
        same("grpc-server", PASSING, grpc, "type: grpc");
        same("grpc-service", PASSING, grpc, "type: grpc, grpcService: shop.Cart");
        same("grpc-slash", PASSING, grpc, "type: grpc, grpcService: a/b");
        same("grpc-not-serving", CRITICAL, grpc, "type: grpc, grpcService: shop.Till");
        same("grpc-unknown", CRITICAL, grpc, "type: grpc, grpcService: shop.Other");
        same("grpc-closed", CRITICAL, closed, "type: grpc");
        same("grpc-hangs-up", CRITICAL, hangsUp, "type: grpc");
        same("grpc-to-http", CRITICAL, web, "type: grpc");
        same("grpc-tls", PASSING, secure, "type: grpc, grpcUseTLS: true, tlsSkipVerify: true");
        same("grpc-untrusted", CRITICAL, secure, "type: grpc, grpcUseTLS: true");
        same("grpc-to-tls", CRITICAL, secure, "type: grpc");
        same("grpc-tls-to-plain", CRITICAL, grpc, "type: grpc, grpcUseTLS: true, tlsSkipVerify: true");
    }

    private void same(String name, String status, int port, String check) {
        cases.add(new Case(name, port, check, status, status));
    }

    private void answers(String name, String status, String answer) {
        page("/" + name, answer);
        same(name, status, web, "type: http, path: /" + name);
    }

    private void sends(String name, String path, String sent) {
        page(sent, OK);
        same(name, PASSING, web, "type: http, path: '" + path + "'");
    }

    private void expects(String name, String fields, String request) {
        pages.put("/" + name, sent -> sent.matches("(?s)" + request) ? OK : MISSING);
        same(name, PASSING, web, "type: http, path: /" + name + ", " + fields);
    }

    private void leadsTo(String name, String status, String location) {
        page("/dir/" + name, redirect(302, location));
        same("to-" + name, status, web, "type: http, path: /dir/" + name);
    }

    private void page(String path, String answer) {
        pages.put(path, request -> answer);
    }

    private String answer(String request) {
        String path = request.replaceFirst("(?s)\\S* (\\S*).*", "$1");
        return pages.getOrDefault(path, any -> MISSING).apply(request);
    }

    private static String redirect(int code, String location) {
        return "HTTP/1.1 " + code + " X\r\nLocation: " + location + "\r\nContent-Length: 0\r\n\r\n";
    }
}

package dev.allocsync.e2e.bench;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Preconditions;
import com.google.common.collect.Lists;
import dev.allocsync.e2e.Nomad;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Http;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The same instances for each contender: one TCP check each, every 10 s. The operator probes each first, and the others start as passing. */
final class Loads {
    /** As many as the operator puts on a catalog node. */
    private static final int PER_NODE = 250;

    private Loads() {}

    static String list(int count, IntFunction<String> item) {
        return IntStream.range(0, count).mapToObj(item).collect(joining(",", "[", "]"));
    }

    /** Ten services named {@code bulk}, on a tenth as many allocations. */
    static String workload(int instances, int port) {
        return workload(instances, port, port);
    }

    /** @param tenthPort what a tenth of the checks probe */
    static String workload(int instances, int port, int tenthPort) {
        return workload(instances, port, tenthPort, i -> "127.0.0.1");
    }

    static String workload(int instances, int port, int tenthPort, IntFunction<String> addressOf) {
        String service = """
                {"name": "bulk", "port": %d, "tags": ["bench"], "checks": [{"type": "tcp", "port": %d}]}""";
        return listed(instances / 10, list(10, i -> service.formatted(i + 1, i == 0 ? tenthPort : port)), addressOf);
    }

    static String listed(int allocations, String services) {
        return listed(allocations, services, i -> "127.0.0.1");
    }

    private static String listed(int allocations, String services, IntFunction<String> addressOf) {
        return "{\"allocations\": %s, \"services\": %s}"
                .formatted(
                        list(
                                allocations,
                                i -> "{\"name\": \"a%d\", \"address\": \"%s\"}".formatted(i, addressOf.apply(i))),
                        services);
    }

    static void runOnNomad(Nomad nomad, String job, String services) {
        HttpResponse<String> answer = Http.send(HttpRequest.newBuilder(URI.create(nomad.url() + "/v1/jobs"))
                .PUT(HttpRequest.BodyPublishers.ofString("""
                {"Job": {"ID": "%s", "Datacenters": ["*"], "Update": {"MaxParallel": 0}, "TaskGroups": [{"Name": "g", "Services": %s,
                  "Update": {"MaxParallel": 0},
                  "Tasks": [{"Name": "t", "Driver": "raw_exec", "Config": {"command": "/bin/sleep", "args": ["900"]}}]}]}}""".formatted(job, services))));
        Preconditions.checkState(answer.statusCode() == 200, answer.body());
    }

    static void stopOnNomad(Nomad nomad, String job) {
        Http.send(HttpRequest.newBuilder(URI.create(nomad.url() + "/v1/job/" + job + "?purge=true"))
                .DELETE());
    }

    static String nomadService(
            String name, int servicePort, String tag, int checkPort, long intervalSeconds, String initialStatus) {
        return """
                {"Name": "%s", "Address": "127.0.0.1", "PortLabel": "%d", "Tags": ["%s"], "Checks": [{"Name": "alive", "Type": "tcp",
                  "PortLabel": "%d", "Interval": %d, "Timeout": 2000000000, "InitialStatus": "%s"}]}""".formatted(
                        name, servicePort, tag, checkPort, TimeUnit.SECONDS.toNanos(intervalSeconds), initialStatus);
    }

    /** Sends the operations that the operator would send, to nodes of their own. */
    static void transact(Consul consul, List<String> transactions) {
        transactions.forEach(body ->
                Preconditions.checkState(consul.send("PUT", "/v1/txn", body).statusCode() == 200));
    }

    static List<String> transactions(int instances) {
        List<String> pairs = IntStream.range(0, instances)
                .mapToObj(i -> operations(i, "bulk", "bench"))
                .toList();
        return Lists.partition(pairs, 32).stream()
                .map(batch -> "[" + String.join(",", batch) + "]")
                .toList();
    }

    static String operations(int i, String name, String tag) {
        return """
                {"Service":{"Verb":"set","Node":"floor.%d","Service":{"Service":"%s",%s}}},\
                {"Check":{"Verb":"set","Check":{"Node":"floor.%d","CheckID":"%s.%024x","Name":"tcp check","Status":"passing","ServiceID":"%s","ServiceName":"%s"}}}""".formatted(i / PER_NODE, name, serviceFields(i, tag), i / PER_NODE, id(i), i, id(i), name);
    }

    static String agentRegistration(int i, String name, int port) {
        return """
                {"Name":"%s",%s,"Checks":[{"CheckID":"%s.%024x","Name":"tcp check","Status":"passing","TCP":"127.0.0.1:%d","Interval":"10s","Timeout":"2s"}]}""".formatted(name, serviceFields(i, "bench"), id(i), i, port);
    }

    static String id(int i) {
        return "_floor-bulk-a%d-%024x".formatted(i, i);
    }

    static void addFloorNodes(Consul consul, int instances) {
        transact(consul, List.of(list(nodesFor(instances), i -> """
                {"Node": {"Verb": "set", "Node": {"Node": "floor.%d", "Address": "127.0.0.1"}}}""".formatted(i))));
    }

    static void removeFloorNodes(Consul consul, int instances) {
        IntStream.range(0, nodesFor(instances))
                .forEach(i -> consul.put("/v1/catalog/deregister", "{\"Node\": \"floor.%d\"}".formatted(i)));
    }

    private static int nodesFor(int instances) {
        return (instances + PER_NODE - 1) / PER_NODE;
    }

    private static String serviceFields(int i, String tag) {
        return """
                "ID":"%s","Address":"127.0.0.1","Port":1,"Tags":["%s"],"Weights":{"Passing":1,"Warning":1},"Meta":{"external-source":"kubernetes",\
                "floor-cluster":"test-2","floor-workload":"test-1/bulk","floor-allocation":"a%d","floor-definition":"%024x"}""".formatted(id(i), tag, i, i);
    }
}

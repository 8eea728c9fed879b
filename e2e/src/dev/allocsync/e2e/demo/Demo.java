package dev.allocsync.e2e.demo;

import com.google.common.collect.Lists;
import dev.allocsync.e2e.rig.Cluster;
import dev.allocsync.e2e.rig.HttpTarget;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Programs;
import dev.allocsync.e2e.rig.Rig;
import dev.allocsync.e2e.rig.Stage;
import dev.allocsync.e2e.rig.Workload;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Applies, renames and deletes a workload on local servers, and prints what Consul answers. */
public final class Demo {
    private static final String SPEC = """
            allocations:
              - {name: hello-0, address: 127.0.0.1, ports: {http: %d}}
            services:
              - name: %s
                port: http
                tags: [demo]
                checks:
                  - {name: alive, type: http, path: /health, interval: 2s}
            """;
    private static final List<String> NAMES = List.of("helloworld", "nomad-helloworld");

    private final Stage stage;
    private final HttpTarget app;

    private Demo(Rig rig) {
        say("Starting etcd, kube-apiserver, Consul, the operator and a web app on loopback");
        Cluster cluster = rig.cluster();
        stage = rig.stage(Mode.CATALOG)
                .clusterWide(cluster)
                .namespaces(cluster.namespace("default"))
                .set("ALLOCSYNC_CLUSTER_ID", "demo")
                .set("ALLOCSYNC_SYNC_INTERVAL", "30s")
                .start();
        app = rig.http();
    }

    public static void main(String[] args) throws InterruptedException {
        int exit = 0;
        try (Rig rig = new Rig()) {
            Demo demo = new Demo(rig);
            demo.tour();
            if (List.of(args).contains("--keep")) {
                demo.keep();
            }
        } catch (RuntimeException | AssertionError failure) {
            System.err.println("The demo failed: " + failure.getMessage());
            exit = 1;
        }
        System.exit(exit);
    }

    private void tour() {
        say("1. Apply the ConsulWorkload \"hello\", with this spec");
        System.out.println(spec("helloworld").indent(3));
        Workload hello = apply("helloworld");
        showConsul();

        say("2. Rename its service to nomad-helloworld");
        apply("nomad-helloworld");
        showConsul();

        say("3. Delete the workload");
        hello.delete().awaitGone();
        showConsul();
    }

    private void keep() throws InterruptedException {
        apply("helloworld");
        say("The workload is applied again, and everything stays up until Ctrl-C");
        System.out.print("""
                export KUBECONFIG=%s
                %s get cwl
                sed 's/ 10[.]/ 127./' examples/database.yaml | %2$s apply -f -
                dig @127.0.0.1 -p %d helloworld.service.consul SRV

                Consul's UI:  %s/ui/
                Metrics:      http://127.0.0.1:%d/metrics
                Operator log: %s
                """.formatted(
                        stage.cluster().kubeconfig(),
                        Programs.onPath("kubectl").isPresent() ? "kubectl" : Programs.find("kubectl"),
                        stage.consul().dnsPort(),
                        stage.consul().url(),
                        stage.operator().port(),
                        stage.operator().logFile())
                .indent(3));
        new CountDownLatch(1).await();
    }

    private String spec(String service) {
        return SPEC.formatted(app.port(), service);
    }

    private Workload apply(String service) {
        Workload hello = stage.apply("hello", spec(service)).awaitReady();
        stage.await(service, "passing");
        return hello;
    }

    private void showConsul() {
        for (String name : NAMES) {
            show(
                    "GET /v1/health/service/" + name,
                    Lists.transform(stage.consul().instances(name), one -> one.endpoint() + " " + one.health()));
            show("DNS A " + name + ".service.consul", stage.consul().dns(name + ".service.consul", "A"));
        }
    }

    private static void show(String question, List<String> answers) {
        System.out.printf("   %-42s %s%n", question, answers.isEmpty() ? "(nothing)" : String.join(", ", answers));
    }

    private static void say(String step) {
        System.out.printf("%n%s%n", step);
    }
}

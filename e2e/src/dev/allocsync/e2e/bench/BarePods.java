package dev.allocsync.e2e.bench;

import dev.allocsync.e2e.rig.Namespace;
import dev.allocsync.e2e.rig.Pods;

/** Writes what a kubelet would, with one request for each change, so that a clock can start just before it. */
record BarePods(Api api, Namespace namespace) {
    /** Containers listen on the port {@code http}. */
    static String spec(int port) {
        return """
                {"nodeName": "%s", "containers": [{"name": "app", "image": "app", "ports": [{"name": "http", "containerPort": %d}]}]}""".formatted(Pods.NODE, port);
    }

    /** Creates it Pending, without an IP. */
    void create(String name, String app, int port) {
        api.send("POST", path(), """
                {"metadata": {"name": "%s", "labels": {"app": "%s"}}, "spec": %s}""".formatted(name, app, spec(port)));
    }

    void run(String name, String address, boolean ready) {
        api.send("PATCH", path() + "/" + name + "/status", """
                {"status": {"phase": "Running", "podIP": "%1$s", "conditions": [{"type": "ContainersReady", "status": "%2$s"},
                  {"type": "Ready", "status": "%2$s"}]}}""".formatted(address, ready ? "True" : "False"));
    }

    void remove(String name) {
        api.send("DELETE", path() + "/" + name + "?gracePeriodSeconds=0", "");
    }

    /** An annotated Service for the Pods of this app. */
    void expose(String app) {
        api.send("POST", "/api/v1/namespaces/" + namespace.name() + "/services", """
                {"metadata": {"name": "%1$s", "annotations": {"consul.hashicorp.com/service-sync": "true"}},
                 "spec": {"selector": {"app": "%1$s"}, "ports": [{"name": "http", "port": 80, "targetPort": "http"}]}}""".formatted(app));
    }

    String path() {
        return "/api/v1/namespaces/" + namespace.name() + "/pods";
    }
}

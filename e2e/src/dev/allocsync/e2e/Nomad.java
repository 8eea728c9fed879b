package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.e2e.rig.Child;
import dev.allocsync.e2e.rig.Command;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.Http;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Scratch;
import dev.allocsync.e2e.rig.Waiting;
import java.net.URI;
import java.nio.file.Path;

/** A real Nomad on loopback that registers with the given Consul agent and calls nothing else. */
public final class Nomad implements AutoCloseable {
    static final String NODE = "of-nomad";

    private static final String CONFIG = """
            data_dir = "%s"
            name = "%s"
            bind_addr = "127.0.0.1"
            log_level = "WARN"
            disable_update_check = true
            ports {
              http = %d
              rpc  = %d
              serf = %d
            }
            consul {
              address          = "%s"
              auto_advertise   = false
              server_auto_join = false
              client_auto_join = false
            }
            client {
              cpu_total_compute = 1000
              node_class        = "big"
              meta {
                rack = "r1"
              }
              options = {
                "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean"
                "driver.allowlist"     = "raw_exec"
              }
            }
            plugin "raw_exec" {
              config {
                enabled    = true
                no_cgroups = true
              }
            }
            """;

    private final int port = Ports.free();
    private final Child agent;

    public Nomad(Consul consul) {
        Path folder = Scratch.directory("nomad");
        Path config = Scratch.file(
                "nomad.hcl",
                CONFIG.formatted(
                        folder.resolve("data"),
                        NODE,
                        port,
                        Ports.free(),
                        Ports.free(),
                        URI.create(consul.url()).getAuthority()));
        agent = command("agent", "-dev", "-config", config.toString()).start(folder.resolve("log"));
    }

    public String url() {
        return "http://127.0.0.1:" + port;
    }

    public void awaitReady() {
        eventually(() ->
                assertThat(Http.get(url() + "/v1/nodes").body()).as(agent::log).contains("\"ready\""));
    }

    Command command(String... args) {
        return Command.of("nomad", args).env("NOMAD_ADDR", url()).env("CHECKPOINT_DISABLE", "1");
    }

    /** Only a Nomad that ends in order stops its tasks and removes their mounts. */
    @Override
    public void close() {
        try (agent) {
            agent.terminate();
            agent.awaitExit(Waiting.PATIENCE);
        }
    }
}

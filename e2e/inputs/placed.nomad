# Run on a real Nomad, then imported for Pods. It has no check, so nothing connects to its port.
job "placed" {
  datacenters = ["dc1", "dc2"]

  group "placed" {
    network {
      port "web" { static = 7404 }
    }
    service {
      name = "placed"
      port = "${NOMAD_PORT_web}"
      tags = ["${node.unique.name}", "${node.datacenter}", "${node.class}", "rack=${meta.rack}", "${attr.kernel.name}", "${NOMAD_ADDR_web}"]
    }
    task "idle" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["300"]
      }
      resources {
        cpu    = 10
        memory = 16
      }
    }
  }
}

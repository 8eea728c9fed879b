# Run on a real Nomad, then imported. Every port is a target that the test serves on loopback.
variable "http" {}
variable "admin" {}
variable "grpc" {}

job "Shop" {
  datacenters = ["dc1"]
  meta {
    owner-team = "checkout"
    nested     = "${NOMAD_JOB_NAME}:${NOMAD_HOST_PORT_y}"
    exporter   = "node_exporter.v1"
  }
  constraint {
    attribute = "${node.class}"
    value     = "big"
  }

  group "web" {
    meta {
      tier = "front"
    }
    network {
      port "http_Main" {
        static = var.http
        to     = 80
      }
      port "admin-ui" {
        static = var.admin
      }
      port "y" {
        static = var.grpc
      }
    }

    service {
      port        = "http_Main"
      canary_tags = ["canary"]
      tags = [
        "${NOMAD_JOB_NAME}/${NOMAD_GROUP_NAME}", "${NOMAD_NAMESPACE}@${NOMAD_DC}", "${NOMAD_ALLOC_NAME}#${NOMAD_ALLOC_INDEX}",
        "inside=${NOMAD_PORT_http_Main}", "outside=${NOMAD_HOST_PORT_http_Main}", "admin=${NOMAD_ADDR_admin_ui}",
        "ip=${NOMAD_IP_y}", "${NOMAD_META_owner_team}", "${NOMAD_META_TIER}",
        "traefik.replacement=/$${1}", "$(label.x) $$(date)", "no", "1.10", "zürich: #1",
      ]
      meta {
        version = "010"
        on      = "${NOMAD_JOB_ID}"
      }
      tagged_addresses {
        wan = "127.0.0.9"
      }
      check_restart {
        limit = 100
      }
      check {
        type     = "http"
        path     = "./a/../health?job=${NOMAD_JOB_NAME}"
        method   = "POST"
        body     = "ping"
        interval = "1s"
        timeout  = "30s"
        header {
          Host    = ["shop.test"]
          X-Group = ["${NOMAD_GROUP_NAME}", "second"]
        }
      }
      check {
        name     = "admin of ${NOMAD_JOB_NAME}"
        type     = "tcp"
        port     = "admin-ui"
        interval = "1s"
        timeout  = "30s"
      }
    }

    service {
      name = "${BASE}-portless"
    }

    service {
      name = "${NOMAD_META_exporter}"
      port = "${NOMAD_PORT_y}"
      tags = ["${NOMAD_META_nested}", "${node.class}", "${NOMAD_REGION}", "${NOMAD_HOST_ADDR_y}", "${UNSET}"]
      meta {
        inside = "${NOMAD_ALLOC_PORT_http_Main}@${node.region}"
      }
    }

    service {
      name = "mapped"
      port = "${NOMAD_PORT_http_Main}"
    }

    task "app" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["300"]
      }
      resources {
        cpu    = 10
        memory = 16
      }
      env {
        FLAVOUR  = "mint-${NOMAD_TASK_NAME}"
        OF_META  = "${NOMAD_META_nested}!"
        RENDERED = "replaced by the template"
      }
      template {
        destination = "local/env"
        env         = true
        data        = <<-EOT
          RENDERED=plain text # a comment
          export QUOTED="{{ env "FLAVOUR" }} # 1"
        EOT
      }
      meta {
        tier = "app"
      }

      service {
        port                = "y"
        tags                = ["${FLAVOUR}", "${NOMAD_META_tier}", "${OF_META}", "${RENDERED}", "${QUOTED}", "${NOMAD_CPU_LIMIT}/${NOMAD_MEMORY_LIMIT}"]
        enable_tag_override = true
        check {
          type         = "grpc"
          grpc_service = "${NOMAD_JOB_NAME}.Till"
          interval     = "1s"
          timeout      = "30s"
        }
      }
      service {
        name = "${JOB}-${TASKGROUP}-shared"
        port = "admin-ui"
        tags = ["${NOMAD_TASK_NAME}"]
      }
    }

    task "side" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["300"]
      }
      resources {
        cpu    = 10
        memory = 16
      }

      service {
        name = "${JOB}-${TASKGROUP}-shared"
        port = "admin-ui"
        tags = ["${NOMAD_TASK_NAME}"]
      }
      service {
        name    = "${TASK}-elsewhere"
        address = "127.0.0.9"
        port    = "admin-ui"
      }
    }
  }
}

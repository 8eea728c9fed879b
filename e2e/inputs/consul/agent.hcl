services {
  id      = "web-1"
  name    = "web"
  address = "127.0.0.2"
  port    = 7001
  tags    = ["http", "primary", "$(label.x)", "no", "zürich: #1"]
  meta    = { version = "1.10", rack = "r1", team = "shop" }
  weights { passing = 10 }
  tagged_addresses {
    wan {
      address = "127.0.0.9"
      port    = 80
    }
  }
  checks = [
    {
      name     = "alive"
      http     = "http://127.0.0.2:7001//health?of=1"
      method   = "POST"
      header   = { Host = ["web.test"] }
      interval = "1s"
      notes    = "Asks the app"
    },
  ]
}

services {
  name                = "node_exporter"
  port                = 7003
  enable_tag_override = true
  check {
    tcp                               = "localhost:7003"
    interval                          = "1s"
    deregister_critical_service_after = "1h"
  }
}

services {
  name    = "batch:v2"
  address = "127.0.0.4"
}

// A check may stand apart from its service.
check {
  name       = "till"
  service_id = "batch:v2"
  grpc       = "127.0.0.5:7004/Shop.Till"
  interval   = "1s"
}

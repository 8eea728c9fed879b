# Each name starts with its verdict: ready, refused (by the API server) or stalled (by the operator).
# The test puts its own target's port in place of PORT.
apiVersion: v1
kind: List
items:
  - &workload
    apiVersion: allocsync.dev/v1
    kind: ConsulWorkload
    metadata: {name: ready-plain}
    spec: &spec
      allocations: [&web {name: web-0, address: 127.0.0.1, ports: {http: PORT, my_port: PORT}}]
      services: [&service {name: web, port: http, tags: [a, "$(allocation.name)"]}]
  - {<<: *workload, metadata: {name: ready-null-spec}, spec: null}
  - {<<: *workload, metadata: {name: ready-exported, creationTimestamp: null, labels: {a.io/b: c}}, status: {instances: 7}}
  - {<<: *workload, metadata: {name: ready-upper-case}, spec: {<<: *spec, services: [{name: Web, port: my_port}]}}
  - {<<: *workload, metadata: {name: ready-number-forms}, spec: {<<: *spec, services: [{name: a, port: 0x50}, {name: b, port: 010}, {name: c, port: 8_080}, {name: d, port: 81.0}, {name: e, port: "82"}]}}
  - {<<: *workload, metadata: {name: ready-text-forms}, spec: {<<: *spec, services: [{name: a, tags: [2024-01-02, 1.2.3, "1:30", !!str 5, tRue], meta: {y: a, 1: b}, enableTagOverride: yes}]}}
  - {<<: *workload, metadata: {name: ready-late-merge}, spec: {<<: *spec, services: [{name: my_service, <<: *service}]}}
  - {<<: *workload, metadata: {name: ready-merge-list}, spec: {<<: *spec, services: [{<<: [*service, {name: my_service}]}]}}
  - {<<: *workload, metadata: {name: ready-odd-checks}, spec: {<<: *spec, services: [{<<: *service, checks: [{type: tcp, path: /x, interval: 9000h}, {type: tcp, timeout: 1h}, {type: http, path: "status?x=a|b"}]}]}}
  - {<<: *workload, metadata: {name: ready-pods}, spec: {allocations: [], podSelector: {matchExpressions: [{key: app, operator: Exists}]}, services: [*service]}}

  - {<<: *workload, metadata: {name: refused-Name}}
  - {<<: *workload, metadata: {name: refused-label-value, labels: {a: "b c"}}}
  - {<<: *workload, metadata: {name: refused-label-key, labels: {a/b/c: d}}}
  - {<<: *workload, metadata: {name: refused-metadata-field, label: {a: b}}}
  - {<<: *workload, metadata: {name: refused-top-field}, specs: {}}
  - {<<: *workload, metadata: {name: refused-misspelt}, spec: {<<: *spec, services: [{name: a, tag: [x]}]}}
  - {<<: *workload, metadata: {name: refused-port}, spec: {<<: *spec, services: [{name: a, port: 70000}]}}
  - {<<: *workload, metadata: {name: refused-port-text}, spec: {<<: *spec, services: [{name: a, port: "70000"}]}}
  - {<<: *workload, metadata: {name: refused-port-y}, spec: {<<: *spec, services: [{name: a, port: y}]}}
  - {<<: *workload, metadata: {name: refused-tag-number}, spec: {<<: *spec, services: [{name: a, tags: [1.10]}]}}
  - {<<: *workload, metadata: {name: refused-interval}, spec: {<<: *spec, services: [{<<: *service, checks: [{type: tcp, interval: 10}]}]}}
  - {<<: *workload, metadata: {name: refused-final-newline}, spec: {<<: *spec, services: [{<<: *service, checks: [{type: tcp, interval: "10s\n"}]}]}}
  - {<<: *workload, metadata: {name: refused-two-sources}, spec: {<<: *spec, serviceRef: {name: web}}}
  - {<<: *workload, metadata: {name: refused-lone-canary}, spec: {canarySelector: {matchLabels: {a: b}}}}
  - {<<: *workload, metadata: {name: refused-empty-selector}, spec: {podSelector: {matchLabels: {}}}}
  - {<<: *workload, metadata: {name: refused-in-nothing}, spec: {podSelector: {matchExpressions: [{key: a, operator: In}]}}}

  - {<<: *workload, metadata: {name: stalled-name}, spec: {<<: *spec, services: [{name: "my $(workload.name)"}]}}
  - {<<: *workload, metadata: {name: stalled-label}, spec: {<<: *spec, services: [{name: a, port: htp}]}}
  - {<<: *workload, metadata: {name: stalled-variable}, spec: {<<: *spec, services: [{name: a, tags: ["$(pod.name)"]}]}}
  - {<<: *workload, metadata: {name: stalled-twins}, spec: {<<: *spec, services: [*service, *service]}}
  - {<<: *workload, metadata: {name: stalled-twin-allocations}, spec: {<<: *spec, allocations: [*web, *web]}}
  - {<<: *workload, metadata: {name: stalled-path}, spec: {<<: *spec, services: [{<<: *service, checks: [{type: http, path: "http://localhost/x"}]}]}}
  - {<<: *workload, metadata: {name: stalled-target}, spec: {allocations: [{<<: *web, address: 127.0.0.9}], services: [{<<: *service, checks: [{type: tcp}]}]}}
  - {<<: *workload, metadata: {name: stalled-identity-off}, spec: {<<: *spec, identity: {serviceAccountName: web}}}
  - {<<: *workload, metadata: {name: stalled-upstreams-off}, spec: {<<: *spec, upstreams: [{service: db}]}}
  - {<<: *workload, metadata: {name: stalled-script-off}, spec: {podSelector: {matchLabels: {a: b}}, services: [{name: a, checks: [{type: script, command: "true"}]}]}}
---
apiVersion: allocsync.dev/v2
kind: ConsulWorkload
metadata: {name: refused-version}
---
apiVersion: allocsync.dev/v1
kind: ConsulWorkloads
metadata: {name: refused-kind}
---
apiVersion: allocsync.dev/v1
kind:	ConsulWorkload	# Tabs may stand between tokens.
metadata: {name: ready-tabs}

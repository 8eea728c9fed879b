# Two database hosts outside the cluster. `postgres` has every host that is up,
# and `postgres-primary` passes only on the one that says it is the primary.
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: postgres
spec:
  allocations:
    - {name: pg-1, node: db-host-1, address: 10.0.0.11, ports: {sql: 5432, api: 8008}}
    - {name: pg-2, node: db-host-2, address: 10.0.0.12, ports: {sql: 5432, api: 8008}}
  services:
    - name: postgres
      port: sql
      tags: ["$(allocation.node)"]
      checks:
        - {name: accepts connections, type: tcp, interval: 5s, failuresBeforeCritical: 3}
    - name: postgres-primary
      port: sql
      checks:
        # A replica fails this check and is still healthy.
        - {name: is the primary, type: http, port: api, path: /primary, interval: 2s, onUpdate: ignore}

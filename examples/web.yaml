# One process at a fixed address, with an HTTP check.
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: web
spec:
  allocations:
    - name: web-0
      address: 10.0.0.10
      ports: {http: 8080}
  services:
    - name: web
      port: http
      tags: [public]
      checks:
        - {name: alive, type: http, path: /health, interval: 10s, timeout: 2s}

# Registers the addresses of the Gateways that have accepted a route. It needs the feature gateway.
# Preview it with: allocsync plan --features gateway -f route.yaml
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: orders
spec:
  routeRef: {name: orders}
  services:
    - name: orders
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: orders
spec:
  parentRefs: [{name: edge, namespace: infra}]
  hostnames: [orders.example.com]
  rules:
    - backendRefs: [{name: orders, port: 80}]

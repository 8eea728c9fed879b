# A gRPC service with a canary. Remove `canary: true` to promote it:
# its tags and meta change, and its ID and health stay.
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: api
spec:
  allocations:
    - {name: api-1, address: 10.0.0.21, ports: {grpc: 9090}, labels: {version: "1.4"}}
    - {name: api-2, address: 10.0.0.22, ports: {grpc: 9090}, labels: {version: "1.5"}, canary: true}
  services:
    - name: api
      port: grpc
      tags: [live, "v$(label.version)"]
      canaryTags: [canary, "v$(label.version)"]
      meta: {track: stable}
      canaryMeta: {track: canary}
      checks:
        - {name: serving, type: grpc, grpcService: shop.Api}

# Registers under a Consul token of its own, and offers minio-api to the namespace as a Service.
# It needs the set-up of docs/identity.md and the feature upstreams.
# Preview it with: allocsync plan --features upstreams --auth-method kubernetes -f identity.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: uploader
  annotations:
    allocsync.dev/allow: identity
---
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: uploader
spec:
  identity:
    serviceAccountName: uploader
  allocations:
    - name: uploader-0
      address: 10.0.0.41
  services:
    - name: uploader
      port: 8080
  upstreams:
    - service: minio-api
      port: 9000

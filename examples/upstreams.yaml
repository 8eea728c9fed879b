# Offers two Consul services to the namespace as Services. It needs the feature upstreams.
# Preview it with: allocsync plan --features upstreams -f upstreams.yaml
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: backends
spec:
  upstreams:
    - service: minio-api
    - service: postgres
      tag: primary
      name: db
      port: 5432

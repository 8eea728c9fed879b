# A container whose port 6379 is published on its host as 26379.
# One name advertises each address, and both checks probe the host's.
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: cache
spec:
  allocations:
    - name: cache-0
      address: 10.0.0.31
      ports: {redis: 26379}
      driverNetwork:
        address: 10.0.0.32
        ports: {redis: 6379}
  services:
    - name: cache
      port: redis
      addressMode: driver
      checks: [{type: tcp}]
    - name: cache-from-outside
      port: redis
      addressMode: host
      checks: [{type: tcp}]

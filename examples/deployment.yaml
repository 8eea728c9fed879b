# A Deployment whose rollouts wait for Consul, and whose Pods drain before they stop.
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: shop
spec:
  podSelector:
    matchLabels: {app: shop}
  services:
    - name: shop
      port: http
      checks:
        - {name: alive, type: http, path: /, interval: 2s}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      # The Pod is not Ready until Consul lists it as healthy.
      readinessGates:
        - conditionType: allocsync.dev/registered
      containers:
        - name: app
          image: nginx:1.27
          ports:
            - {name: http, containerPort: 80}
          lifecycle:
            # It leaves Consul when it starts to terminate, and serves on through a failover of the operator.
            # Before Kubernetes 1.30, use exec: {command: [sleep, "20"]}.
            preStop:
              sleep: {seconds: 20}

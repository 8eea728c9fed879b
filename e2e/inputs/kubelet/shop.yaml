# Its checks are scripts, so nothing is probed over the network.
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: shop
spec:
  podSelector:
    matchLabels: {app: shop}
  services:
    - name: shop
      tags: ["$(allocation.name)"]
      checks:
        # A script that hangs for this long has to answer the operator's pings.
        - {name: script, type: script, command: sh, args: [/tmp/check], interval: 1s, timeout: 12s}
        - name: alive
          type: script
          command: sh
          args: [-c, "test ! -e /tmp/stuck || exit 2"]
          interval: 1s
          timeout: 1m
          checkRestart: {limit: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
      annotations: {allocsync.dev/allow: "exec,restart"}
    spec:
      readinessGates:
        - conditionType: allocsync.dev/registered
      terminationGracePeriodSeconds: 5
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, 'echo "$CHECK" > /tmp/check && exec sleep 86400']
          env:
            - {name: CHECK, value: "true"}
          lifecycle:
            preStop:
              sleep: {seconds: 3}

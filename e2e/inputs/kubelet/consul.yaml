apiVersion: v1
kind: Pod
metadata:
  name: consul
  labels: {app: consul}
spec:
  enableServiceLinks: false
  containers:
    - name: consul
      image: hashicorp/consul:1.20
      args: [agent, -dev, -client=0.0.0.0, -log-level=info, -hcl=disable_update_check=true]
      readinessProbe:
        exec: {command: [consul, catalog, services]}
        periodSeconds: 2
        timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: consul
spec:
  selector: {app: consul}
  ports: [{port: 8500}]

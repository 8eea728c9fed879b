# With annotations in ALLOCSYNC_FEATURES, this Service gets a workload that it owns.
# Preview it with: allocsync plan --features annotations -f annotated-service.yaml
apiVersion: v1
kind: Service
metadata:
  name: billing
  annotations:
    consul.hashicorp.com/service-sync: "true"
    consul.hashicorp.com/service-name: invoices
    consul.hashicorp.com/service-port: http
    consul.hashicorp.com/service-tags: 'public,zones=a\,b'
    consul.hashicorp.com/service-meta-team: finance
spec:
  selector: {app: billing}
  ports:
    - {name: admin, port: 81, targetPort: 9090}
    - {name: http, port: 80, targetPort: 8080}

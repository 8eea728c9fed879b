# Registers the addresses in an Ingress's status, on port 443 since it has TLS. It needs the feature ingress.
# Preview it with: allocsync plan --features ingress -f ingress.yaml
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: storefront
spec:
  ingressRef: {name: storefront}
  services:
    - name: storefront
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: storefront
spec:
  tls:
    - {hosts: [shop.example.com], secretName: storefront-tls}
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: storefront, port: {number: 80}}

# Three stable Pods weigh 9 together and one canary weighs 1, so the canary gets a tenth of the traffic from clients
# that follow weights. To give one Pod a weight of its own, or to take it out of traffic:
#   kubectl annotate pod NAME allocsync.dev/weight=5 --overwrite
#   kubectl annotate pod NAME allocsync.dev/maintenance="heap dump"
apiVersion: allocsync.dev/v1
kind: ConsulWorkload
metadata:
  name: cart
spec:
  podSelector:
    matchLabels: {app: cart}
  canarySelector:
    matchLabels: {track: canary}
  services:
    - name: cart
      port: http
      weights: {passing: 3}
      canaryWeights: {passing: 1}

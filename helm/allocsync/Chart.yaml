apiVersion: v2
name: allocsync
description: Keeps Consul's catalog equal to what is really running.
type: application
version: 0.3.0
appVersion: 0.3.0
# The disruption budget's unhealthyPodEvictionPolicy is the newest field that the chart uses.
kubeVersion: ">=1.26.0-0"
keywords: [consul, service-discovery, operator]

apiVersion: v2
name: allocsync
description: Keeps Consul's catalog equal to what is really running.
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [consul, service-discovery, operator]

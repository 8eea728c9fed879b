# For a Consul that consul-k8s's chart installed as the release "consul" in the namespace "consul", with
# global.tls.enabled and global.acls.manageSystemACLs. docs/install.md shows how to create the two Secrets.
clusterId: main
spread: true
consul:
  # With global.name set in that chart, the Service is NAME-server.
  address: https://consul-consul-server.consul.svc:8501
  tokenSecret: {name: consul-token}
  tls:
    caSecret: {name: consul-ca}
    # server.DATACENTER.DOMAIN. Leave it out in nodes mode, since the clients' certificates do not have this name.
    # With global.tls.enableAutoEncrypt they also have another authority: see docs/modes.md.
    serverName: server.dc1.consul

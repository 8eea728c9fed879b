image: {repository: localhost/allocsync, tag: test, pullPolicy: Never}
consul: {address: "consul:8500"}
features: [exec, restart]

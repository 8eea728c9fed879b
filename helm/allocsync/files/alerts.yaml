# A Prometheus rule file for the scrape job "allocsync". The chart narrows that selector to its own release.
# It also puts prometheusRule.docsUrl in place of "docs" in each runbook_url.
groups:
  - name: allocsync
    rules:
      - alert: AllocsyncHasNoLeader
        expr: absent(allocsync_leader{job="allocsync"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No allocsync replica leads, so Consul no longer follows the cluster.
          description: Health in Consul stays as it last was. See the Pods, their logs and the Lease.
          runbook_url: docs/monitoring.md#allocsynchasnoleader
      - alert: AllocsyncCannotSync
        expr: time() - allocsync_last_sync_timestamp_seconds{job="allocsync"} > 180 and allocsync_leader{job="allocsync"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The allocsync leader has not read Consul for minutes.
          description: Consul is away or refuses the token. The leader's log has the cause.
          runbook_url: docs/monitoring.md#allocsynccannotsync
      - alert: AllocsyncConsulRequestsFail
        expr: sum by (job, namespace, outcome) (rate(allocsync_consul_requests_seconds_count{job="allocsync", outcome!="ok"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: allocsync's requests to Consul keep ending as {{ $labels.outcome }}.
          description: The workloads' messages quote Consul. Run kubectl get cwl -A.
          runbook_url: docs/monitoring.md#allocsyncconsulrequestsfail
      - alert: AllocsyncWorkloadsNotReady
        expr: sum by (job, namespace) (allocsync_workloads{job="allocsync", ready="false"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Consul does not hold what {{ $value }} workloads ask.
          description: Their messages say what to do. Run kubectl get cwl -A.
          runbook_url: docs/monitoring.md#allocsyncworkloadsnotready
      - alert: AllocsyncHoldsOrphans
        expr: sum by (job, namespace) (allocsync_orphans_held{job="allocsync"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: allocsync keeps {{ $value }} instances that have no workload, and no longer updates them.
          description: Restore the workloads, or run allocsync purge --orphans.
          runbook_url: docs/monitoring.md#allocsyncholdsorphans
      - alert: AllocsyncKeepsRepairingDrift
        expr: sum by (job, namespace) (rate(allocsync_drift_repairs_total{job="allocsync"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing allocsync's entries in Consul.
          description: Look for a tool that cleans the catalog, such as consul-k8s's syncer.
          runbook_url: docs/monitoring.md#allocsynckeepsrepairingdrift
      - alert: AllocsyncProbesAreLate
        expr: histogram_quantile(0.99, sum by (job, namespace, le) (rate(allocsync_probe_lag_seconds_bucket{job="allocsync"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: allocsync starts its probes over a second late.
          description: Give it more CPU, lengthen the checks' intervals, or split the namespaces over several installs.
          runbook_url: docs/monitoring.md#allocsyncprobesarelate
      - alert: AllocsyncHasNoLease
        expr: allocsync_lease_expired{job="allocsync"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The allocsync leader cannot reach the API server, and writes only the status of checks.
          description: No instance is added or removed, and Pods' readiness is not followed, until the API server is back.
          runbook_url: docs/monitoring.md#allocsynchasnolease
      - alert: AllocsyncIsCutOff
        expr: allocsync_cut_off{job="allocsync"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: None of the addresses that allocsync probes answers.
          description: Ready Pods keep their last status. Look at the network of the leader's node and at NetworkPolicies, and see that a standby runs.
          runbook_url: docs/monitoring.md#allocsynciscutoff
      - alert: AllocsyncClusterIdConflict
        expr: allocsync_ownership{job="allocsync", state=~"contested|rejected|agent"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Something else uses this allocsync's cluster id or catalog node ({{ $labels.state }}).
          description: Give each install its own clusterId, and no Consul agent the name of the catalog node.
          runbook_url: docs/monitoring.md#allocsyncclusteridconflict
      - alert: AllocsyncTakeoverIsSlow
        expr: allocsync_ownership{job="allocsync", state="claiming"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: allocsync keeps waiting to take its cluster id over, and writes nothing.
          description: A claim wins after the probation, if Consul answers throughout. See the leader's log.
          runbook_url: docs/monitoring.md#allocsynctakeoverisslow
      - alert: AllocsyncIsMarkedDark
        expr: allocsync_marked_dark{job="allocsync"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Another cluster has taken this one's instances out, and allocsync has not yet put them back.
          description: It does so once it has probed them all. See whether it is cut off, or cannot write to Consul.
          runbook_url: docs/monitoring.md#allocsyncismarkeddark
      - alert: AllocsyncPeerIsDark
        expr: allocsync_peer{job="allocsync", state="dark"} == 1
        for: 0m
        labels: {severity: critical}
        annotations:
          summary: The cluster {{ $labels.peer }} is dark, so its instances no longer pass.
          description: They pass again by themselves when it is back. If it is lost for good, purge its cluster id.
          runbook_url: docs/monitoring.md#allocsyncpeerisdark
      - alert: AllocsyncPeerIsUnattended
        expr: allocsync_peer{job="allocsync", state="unattended"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nobody runs the install {{ $labels.peer }}, so its instances are not kept up to date.
          description: Start its operator, or run allocsync purge --cluster-id {{ $labels.peer }}. If that is this install's own id, run allocsync purge --mode catalog.
          runbook_url: docs/monitoring.md#allocsyncpeerisunattended
      - alert: AllocsyncPeerIsNotGuarded
        expr: allocsync_peer{job="allocsync", state=~"unseen|silent"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No instance of the cluster {{ $labels.peer }} answers this allocsync.
          description: Look at the network between the clusters, checkTargets, and the token's rights on the peer's nodes.
          runbook_url: docs/monitoring.md#allocsyncpeerisnotguarded
      - alert: AllocsyncChangesConsulServers
        expr: increase(allocsync_consul_failovers_total{job="allocsync"}[15m]) > 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: allocsync keeps leaving Consul servers that fail.
          description: The leader's log names each server and the cause.
          runbook_url: docs/monitoring.md#allocsyncchangesconsulservers
      - alert: AllocsyncCannotUseAgents
        expr: sum by (job, namespace) (allocsync_agents{job="allocsync", state="unreachable"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: allocsync cannot use {{ $value }} Consul agents that are alive, so their instances no longer follow the cluster.
          description: The workloads' messages name each agent and the cause. Run kubectl get cwl -A.
          runbook_url: docs/monitoring.md#allocsynccannotuseagents
      - alert: AllocsyncRefusesServices
        expr: sum by (job, namespace) (allocsync_refused_services{job="allocsync"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: allocsync cannot follow the annotations of {{ $value }} Services.
          description: Run allocsync status -A, which lists them with the cause.
          runbook_url: docs/monitoring.md#allocsyncrefusesservices
      # Where the scrape has a label "namespace" of its own, as a ServiceMonitor's has, Prometheus renames the workload's.
      - alert: AllocsyncServiceIsDown
        expr: >-
          sum by (job, namespace, workload, consul_service) (label_replace(
          allocsync_service_instances{job="allocsync", state="failing"}, "namespace", "$1", "exported_namespace", "(.+)"
          )) > 0 unless on (job, consul_service) allocsync_service_instances{job="allocsync", state="serving"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The service {{ $labels.consul_service }} has no passing instance in this cluster.
          description: Run allocsync status -n {{ $labels.namespace }} {{ $labels.workload }}, which gives the cause for each instance.
          runbook_url: docs/monitoring.md#allocsyncserviceisdown

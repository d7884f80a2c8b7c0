# What every scheduler starts from, whatever its preset.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
enableProfiling: false
leaderElection:
  leaderElect: true
  resourceLock: leases
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 1s

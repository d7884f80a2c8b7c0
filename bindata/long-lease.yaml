# OpenShift's timings, which let a leader ride out a restart of the API server.
leaderElection:
  leaseDuration: 137s
  renewDeadline: 107s

# kube-scheduler's own defaults.
{}

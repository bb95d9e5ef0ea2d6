"""The simulated model: a pod, a workload, and which GPU each rank runs on."""

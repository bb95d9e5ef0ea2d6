"""From a pod and a workload to a result: compile, launch, summarise, store."""

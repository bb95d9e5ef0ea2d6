"""Turns a pod and a workload into the engine's Program."""

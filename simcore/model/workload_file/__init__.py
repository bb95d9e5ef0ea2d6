"""The workload file: its keys, and how its blocks become each rank's graph."""

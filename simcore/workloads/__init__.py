"""Where a Workload comes from, traces aside: the workload file, and its generators."""

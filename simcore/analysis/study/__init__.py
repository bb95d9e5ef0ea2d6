"""Several pods against several jobs, each run in its best way, and the pod to buy."""

"""The nouns of a Kubernetes cluster: nodes, their GPUs, and the jobs that are placed on them."""

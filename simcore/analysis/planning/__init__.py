"""The best way to run a language model on a pod: estimate the layouts, and simulate the best."""

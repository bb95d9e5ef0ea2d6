"""The nouns: pods, workloads, mappings, units and errors. Imports nothing else of simcore."""

"""A pod's fabric as a graph: its links, their faults, and the distances that its routes follow."""

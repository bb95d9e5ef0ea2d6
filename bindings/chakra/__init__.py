"""Chakra execution traces. `docs/traces.md` says how each producer is read."""

"""Collective algorithms as step tables."""

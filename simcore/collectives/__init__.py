"""Collective algorithms as step tables, and the choice among them."""

"""Runs a compiled Program, on one process or on many."""

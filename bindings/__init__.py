"""Readers that turn other people's formats into simcore's nouns."""

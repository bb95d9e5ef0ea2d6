"""Bytes, text, YAML, CSV and typed records in; files out, whole or not at all."""

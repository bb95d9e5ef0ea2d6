"""YAML and JSON as people save them, read into typed records, with errors that name the line."""

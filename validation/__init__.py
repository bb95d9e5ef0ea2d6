"""The `VAL_*` rules."""

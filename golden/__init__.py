"""Seeded runs whose timings are on record, to tell when an answer moves."""

"""Training steps and serving runs from a table: their times, their errors, and fits to them."""

"""`simrun report`. `run`, `comparison` and `sweep` each make a `Page` out of the sections here."""

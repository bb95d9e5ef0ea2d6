"""Has C functions only; `process.pxd` declares them."""

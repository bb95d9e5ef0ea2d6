"""Has C functions only; `ops.pxd` declares them."""

"""Has C functions only; `line.pxd` declares them."""

"""Has C functions only; `rate.pxd` declares them."""

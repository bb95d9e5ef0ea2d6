"""Has C functions only; `steps.pxd` declares them."""

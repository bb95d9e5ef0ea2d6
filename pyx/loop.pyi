"""Has C functions only; `loop.pxd` declares them."""

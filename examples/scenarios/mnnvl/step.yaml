# A data-parallel training step, for any number of GPUs. The jobs here name it in an annotation.
name: step
tokens: 65536
ops:
  - {name: compute, type: compute, duration_us: 20000}
  - {name: gradients, type: all_reduce, bytes: 2GiB}

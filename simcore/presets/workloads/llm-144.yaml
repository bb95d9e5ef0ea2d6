# The reference training step: 80 layers on 144 GPUs, as tensor groups of 8 x data groups of 18.
name: llm-144
ranks: 144
tokens: 36864  # 18 replicas x 2,048: at a width of 8,192 and 2 bytes, a replica's activations are 32 MiB
ops:
  - repeat: 80
    ops:
      - {name: forward, type: compute, duration_us: 600, jitter: 0.02}
      - {name: tensor, type: all_reduce, bytes: 32MiB, algorithm: ring, groups: {size: 8}}
  # Each pass is four backward layers. They follow the last `tensor`, not the operation above, so
  # `gradients` overlaps the layers after it.
  - repeat: 20
    ops:
      - repeat: 4
        ops:
          - {name: backward, type: compute, duration_us: 600, jitter: 0.02, after: tensor}
          - {name: tensor, type: all_reduce, bytes: 32MiB, algorithm: ring, groups: {size: 8}}
      - {name: gradients, type: all_reduce, bytes: 64MiB, algorithm: ring, groups: {size: 18, stride: 8}}

# A small training step on 8 ranks. Each operation waits for the one above, unless it has `after`.
name: step
ranks: 8
repeat: 10
tokens: 32768  # per iteration, all ranks together
ops:
  - {name: fwd, type: compute, duration_us: 120, jitter: 0.02}
  - {name: tp, type: all_reduce, bytes: 64MiB, algorithm: ring, groups: [[0, 1, 2, 3], [4, 5, 6, 7]]}
  - {name: moe, type: all_to_all, bytes: 8MiB}
  - {name: stage, type: send, src: 0, dst: 4, bytes: 1MiB, after: [fwd]}  # overlaps tp and moe
  - {name: layer, type: compute, duration_us: 60, after: [moe, stage]}
  - repeat: 4
    ops:
      # Each layer follows the one before, while that one's gradients are reduced.
      - {name: layer, type: compute, duration_us: 60, after: [layer]}
      - {name: grads, type: all_reduce, bytes: 8MiB, groups: {size: 2, stride: 4}, stream: dp}
  - {name: update, type: compute, duration_us: 20}

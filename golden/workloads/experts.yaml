# Contention: an uneven all-to-all under an incast, then everyone sending to everyone.
ops:
  - {name: route, type: compute, duration_us: 3, jitter: 0.2}
  - name: dispatch
    type: all_to_all
    groups: {size: 4, stride: 2}
    matrix:
      - [0, 90001, 0, 255]
      - [400KB, 0, 257, 64KiB]
      - [350KB, 1, 0, 120KB]
      - [512KiB, 30KB, 77777, 0]
  - {name: incast, type: gather, bytes: 3MB, algorithm: direct, root: 2, after: route}
  - {name: bystander, type: send, src: 7, dst: 2, bytes: 200KB, after: route}
  - {name: expert, type: compute, duration_us: 2, jitter: 0.6, after: dispatch}  # at times zero
  - {name: combine, type: all_to_all, bytes: 1000003, algorithm: direct}

# A short mixture-of-experts step, with experts on every GPU of the pod.
name: moe
ops:
  - repeat: 4
    ops:
      - {name: attention, type: compute, duration_us: 80, jitter: 0.02}
      - {name: dispatch, type: all_to_all, bytes: 8MiB}
      - {name: experts, type: compute, duration_us: 120, jitter: 0.1}  # routing is uneven
      - {name: combine, type: all_to_all, bytes: 8MiB}
  - {name: gradients, type: all_reduce, bytes: 16MiB}

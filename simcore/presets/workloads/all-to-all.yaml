# One even all-to-all over every GPU of the pod; each has a send buffer of 64 MiB.
name: all-to-all
ops:
  - {type: all_to_all, bytes: 64MiB}

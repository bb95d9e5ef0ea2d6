# The same 16 GPUs on 4 nodes, twice. The second set opts out of multi-node NVLink.
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata:
  name: fast
  annotations:
    simcore.io/workload: ../step.yaml
spec:
  replicas: 1
  template:
    cliques:
      - name: worker
        spec:
          roleName: worker
          replicas: 4
          podSpec:
            containers:
              - {name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 4}}}
---
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata:
  name: fast-2
  annotations:
    simcore.io/workload: ../step.yaml
    grove.io/mnnvl-group: none
spec:
  replicas: 1
  template:
    cliques:
      - name: worker
        spec:
          roleName: worker
          replicas: 4
          podSpec:
            containers:
              - {name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 4}}}

# The namespace lab may hold 8 GPUs at once, and wants 16. The job in prod needs two whole nodes.
apiVersion: v1
kind: ResourceQuota
metadata: {name: gpus, namespace: lab}
spec:
  hard: {requests.nvidia.com/gpu: 8}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: tune-a
  namespace: lab
  annotations: {simcore.io/workload: step.yaml, simcore.io/duration: 3h}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    numNodes: 1
    resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: tune-b
  namespace: lab
  annotations: {simcore.io/workload: step.yaml, simcore.io/duration: 1h}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    numNodes: 1
    resourcesPerNode: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: pretrain
  namespace: prod
  annotations: {simcore.io/workload: step.yaml, simcore.io/duration: 4h}
spec:
  runtimeRef: {name: torch-distributed}
  trainer:
    numNodes: 2
    resourcesPerNode: {limits: {nvidia.com/gpu: 8}}

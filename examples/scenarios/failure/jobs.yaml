# Two jobs of an hour. They differ only in the restartPolicy of their workers.
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: fragile
  annotations: {simcore.io/workload: step.yaml, simcore.io/duration: 1h}
spec:
  slotsPerWorker: 4
  runPolicy: {backoffLimit: 2, cleanPodPolicy: Running}
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers:
            - {name: main, image: trainer, command: [mpirun, python, train.py]}
    Worker:
      replicas: 4
      restartPolicy: Never
      template:
        spec:
          containers:
            - {name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 4}}}
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: sturdy
  annotations: {simcore.io/workload: step.yaml, simcore.io/duration: 1h}
spec:
  slotsPerWorker: 4
  runPolicy: {backoffLimit: 2, cleanPodPolicy: Running}
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers:
            - {name: main, image: trainer, command: [mpirun, python, train.py]}
    Worker:
      replicas: 4
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - {name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 4}}}

"""A scenario with a secret in every place that is not read. Each secret has `hunter` in it."""

SECRET = "hunter"

JOBS = """\
# token: hunter-comment
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Secret
    metadata: {name: hunter-name}
    stringData: &shared {token: hunter-secret}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {password: hunter-map}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: grove}
data:
  key.pem: hunter-key
  config.yaml: |
    apiVersion: operator.config.grove.io/v1alpha1  # hunter-inner-comment
    kind: OperatorConfiguration
    server: {tlsKey: hunter-inner}
    network: {autoMNNVLEnabled: true}
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
x-defaults: &limits
  password: hunter-anchor
  resources:
    limits: {nvidia.com/gpu: 4, amd.com/gpu: 1}
metadata:
  name: bench
  labels: {owner: hunter-label}
  annotations:
    <<: *shared
    kubectl.kubernetes.io/last-applied-configuration: '{"token": "hunter-applied"}'
spec:
  slotsPerWorker: 4
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          imagePullSecrets: [{name: hunter-pull}]
          initContainers:
            - {name: fetch, command: [git, clone, "https://me:hunter-git@example.com/x"]}
          containers:
            - image: example.com/hunter-image
              name: launcher
              env:
                - {name: HF_TOKEN, value: hunter-env}
                - {name: NCCL_ALGO, value: Ring}
                - {name: LAST, value: 4M}
                - {name: SIZE, value: $(LAST)}
                - {name: MORE, value: --key hunter-more -n 3}
                - {name: KEY, valueFrom: {secretKeyRef: {name: hunter-ref, key: a}}}
              command: [bash, -c]
              args:
                - |
                  export WANDB_KEY='hunter export'  # NCCL_X=hunter-script-comment
                  curl -H "Authorization: Bearer hunter-curl" -phunter https://example.com
                  FIRST=1M
                  mpirun -x TOKEN=hunter-x -x HF_TOKEN=$HF_TOKEN -x NCCL_PROTO=LL -npernode 2 \\
                    /opt/hunter-path/all_reduce_perf -b $FIRST -e $SIZE $MORE $HF_TOKEN \\
                    https://me:hunter-url@$HOST
    Worker:
      replicas: 2
      template:
        spec:
          nodeSelector: {pool: training}
          containers:
            - name: worker
              <<: *limits
              args: [--password, 4242424242, --api-key=hunter-arg, -n, hunter-n]
status: {message: hunter-status}
"""

CLUSTER = """\
{"header": {"authorization": "hunter-header"},
 "body": {"spec": {"values": {
  "id": "west", "apiKey": "hunter-unknown",
  "clusterMetadata": {"kubeconfig": "hunter-kubeconfig"},
  "config": {"url": "hunter-config",
             "actionsPolicyMap": {"add": "https://me:hunter-uri@example.com/hunter?t=hunter"}},
  "nodes": {"nodeData": [
   {"id": "a", "gpus": {"count": 4, "modelNames": ["NVIDIA GB200"]}, "tags": ["hunter-tag"],
    "nodeMetadata": {"bmc": "hunter-bmc", "labels": {"pool": "training", "x": "hunter-x"},
                     "site": {"tier": 1, "ssh": "hunter-ssh"}}},
   {"id": "b", "gpus": {"count": 4, "modelNames": ["NVIDIA GB200"]},
    "nodeMetadata": {"pool": "training", "site": {"tier": 2}}},
   {"id": "c", "gpus": {"count": 4}, "nodeMetadata": {"site": {"tier": 3}}}]}}}}}
"""

POLICY = """\
policy: tiers
description: hunter-description
code: print("hunter-code")
rules: [nodeMetadata.site.tier < 3]
"""

TIMELINE = """\
timeline:
  - at: 1s
    submit:
      apiVersion: trainer.kubeflow.org/v1alpha1
      kind: TrainJob
      metadata: {name: tune, annotations: {simcore.io/duration: 1h, token: hunter-inline}}
      spec:
        runtimeRef: {name: torch-distributed}
        initializer: {model: {storageUri: "hf://hunter-storage"}}
        trainer: {args: [--token, hunter-first]}
  - {at: 10m, update: tune, patch: {spec: {trainer: {args: [--token, hunter-second]}}}}
  - {at: 20m, add_node: {id: d, gpus: {count: 4}, nodeMetadata: {key: hunter-node}}}
"""

FILES = {
    "jobs.yaml": JOBS,
    "cluster.json": CLUSTER,
    "policy.yaml": POLICY,
    "timeline.yaml": TIMELINE,
    "values.yaml": "db: {password: hunter-helm}\ngrove:\n  config:\n    token: hunter-chart\n"
    "    network: {autoMNNVLEnabled: true}\n",
    "unused.yaml": "name: hunter-workload\nops: [{type: barrier}]\n",
    "settings.py": 'TOKEN = "hunter-python"\n',
}


def write(folder):
    """With files beside them that are no part of the scenario."""
    folder.mkdir()
    strays = {"credentials.env": "KEY=hunter-file", "empty.yaml": "# hunter-empty\n"}
    for name, text in (FILES | strays).items():
        (folder / name).write_text(text)
    return folder

"""What a cluster would refuse is refused here, with the place, the field, the cause and a fix."""

import pytest

from simcore.errors import InputError
from support import manifest_cases as k

GPUS = {"deviceClassName": "gpu.nvidia.com"}
EXPLICIT = {"cliqueStartupType": "CliqueStartupTypeExplicit"}
A, B = k.clique("a"), k.clique("b")
SHARED = k.manifest("resource.k8s.io/v1", "ResourceClaim", "c", {"devices": {"requests": [GPUS]}})


def resources(**sections):
    return k.mpijob({"containers": [{"resources": sections}]})


def role(name, **fields):
    job = k.mpijob()
    job["spec"]["mpiReplicaSpecs"].setdefault(name, {}).update(fields)
    return job


def grouped(*groups):
    named = [{"name": f"g{n}", "cliqueNames": ["a"]} | group for n, group in enumerate(groups)]
    return k.clique_set(A, B, groups=named)


CASES = {
    "limits.nvidia.com/gpu: 0.5 is a fraction of a GPU": k.mpijob(k.pod(0.5)),
    "500m is a fraction of a GPU": k.mpijob(k.pod("500m")),
    "limits.nvidia.com/gpu: -1 is negative": k.mpijob(k.pod(-1)),
    "true is not a number": k.mpijob(k.pod(True)),
    "the request is 1 and the limit is 2": resources(limits={k.GPU: 2}, requests={k.GPU: 1}),
    "a GPU request and no limit": resources(requests={k.GPU: 1}),
    "not under `limits`": resources(**{k.GPU: 1}),
    "resources.limit: there is no such field.\nWrite `limits`": resources(limit={k.GPU: 1}),
    "Write `nvidia.com/gpu`": resources(limits={"nvidai.com/gpu": 1}),
    "the pod has no claim named c": resources(claims=[{"name": "c"}]),
    "unknown, since .* ResourceClaimTemplate t; there is one in the namespace other": [
        k.mpijob(k.claiming("t")),
        k.claim_template("t", GPUS, namespace="other"),
    ],
    "own name.*\nWrite `channel`": [k.mpijob(k.claiming("domain")), k.domain()],
    "already joins domain": [k.mpijob(k.claiming("channel", "y")), k.domain(), k.domain("x", "y")],
    "several pods would share": [k.mpijob(k.claiming("c", key="resourceClaimName")), SHARED],
    "makes this template too": [k.domain(), k.domain("other")],
    "Launcher: this is missing": k.mpijob(mpiReplicaSpecs={}),
    "exactly one launcher": role("Launcher", replicas=2),
    "Worker.replicas: this is missing": k.mpijob(workers=None),
    "Worker.replicas: 0 is out of range": k.mpijob(workers=0),
    "only a Launcher and a Worker": role("Chief", replicas=1),
    "'Always' is not one of Never, OnFailure": role("Worker", restartPolicy="Always"),
    "mpiImplementation: 'MVAPICH'": k.mpijob(mpiImplementation="MVAPICH"),
    "Write `WaitForWorkersReady`": k.mpijob(launcherCreationPolicy="WaitForWorkers"),
    "backoffLimit: -1 is negative": k.mpijob(runPolicy={"backoffLimit": -1}),
    "cleanPodPolicy: in v2beta1 this is a field of `runPolicy`": k.mpijob(cleanPodPolicy="All"),
    "v1 has no such field": k.mpijob(version="v1", runLauncherAsWorker=True),
    "worker-10 is not a DNS label": k.mpijob(name="n" * 54, workers=11),
    "'My_Job' is not a valid name": k.mpijob(name="My_Job"),
    "cannot be read.\nRewrite it as v2beta1": k.mpijob(version="v1alpha1"),
    "apiVersion: this is missing": k.mpijob() | {"apiVersion": None},
    "no kind 'MPIJobs'.\nWrite `MPIJob`": k.mpijob() | {"kind": "MPIJobs"},
    "kind: this is missing": k.mpijob() | {"kind": None},
    r"given twice, first at jobs.yaml:3 \(document 1\)": [k.mpijob(), k.mpijob()],
    r"command\[2\]: '\$\{NP\}' is an unrendered": k.mpijob(
        launcher={"containers": [{"command": ["mpirun", "-np", "${NP}"]}]}
    ),
    "1,000,001 pods, and the limit": k.mpijob(workers=10**6),
    "limit of 200,000 pods": [k.mpijob(workers=19_999, name=f"j{n}") for n in range(11)],
    "ClusterTrainingRuntime torch was not given.*\n.*torch-distributed": k.trainjob("torch"),
    "Write `kind: TrainingRuntime`": [k.trainjob("own"), k.runtime({}, kind="TrainingRuntime")],
    "TrainingRuntime own was not given; there is one in the namespace x": [
        k.trainjob("own", kind="TrainingRuntime"),
        k.runtime({}, kind="TrainingRuntime", namespace="x"),
    ],
    "runtimeRef.kind: 'Slurm'": k.trainjob(kind="Slurm"),
    "runPolicy: a TrainJob has none": k.trainjob(runPolicy={}),
    "cliques: this is missing or empty": k.clique_set(),
    "another clique is named a": k.clique_set(A, A),
    "the clique a has this role too": k.clique_set(*(k.clique(n, roleName="r") for n in "ab")),
    "a is in the group g0 already": grouped({}, {}),
    r"cliqueNames\[0\]: there is no clique 'z'": grouped({"cliqueNames": ["z"]}),
    "Write `cliqueNames`": grouped({"cliques": ["a"]}),
    r"Groups\[0\].minAvailable: 2 is out of range": grouped({"minAvailable": 2}),
    "spec.minAvailable: 0 is out of range": k.clique_set(k.clique("a", minAvailable=0)),
    "spec.minAvailable: 2 is out of range": k.clique_set(k.clique("a", minAvailable=2)),
    "pass 45 characters": grouped({"name": "g" * 42}),
    "1,000,000,000 pods": grouped({"replicas": 10**9}),
    "no clique 'y'": k.clique_set(k.clique("a", startsAfter=["y"]), **EXPLICIT),
    "a starts after b starts after c starts after a": k.clique_set(
        *(k.clique(name, startsAfter=[other]) for name, other in ("ab", "bc", "ca")), **EXPLICIT
    ),
    "mnnvl-group: 'A B' is not": k.clique_set(A, annotations={"grove.io/mnnvl-group": "A B"}),
    "one of enabled, disabled": k.clique_set(A, annotations={"grove.io/auto-mnnvl": "true"}),
    "terminationDelay: '5' is not a time": k.clique_set(A, terminationDelay=5),
    "'maybe' is not true or false": k.operator("maybe"),
    "no such setting": k.operator(annotations={"simcore.io/retry": "true"}),
    "configured otherwise": [k.operator(True), k.operator(False)],
    "is the default too": [k.priority_class(name, 1, globalDefault=True) for name in "ab"],
}


@pytest.mark.parametrize("said", CASES)
def test_refusal(said):
    given = CASES[said]
    with pytest.raises(InputError, match=rf"^jobs.yaml:\d+\b.*(\n.*)?{said}") as error:
        k.read(*given) if isinstance(given, list) else k.read(given)
    assert error.value.remediation


def test_names_that_just_fit_and_names_in_other_namespaces():
    elsewhere = k.mpijob()
    elsewhere["metadata"]["namespace"] = "other"
    jobs = k.mpijob(), elsewhere, k.mpijob(name="n" * 54, workers=10), grouped({"name": "g" * 41})
    assert len(k.read(*jobs).jobs) == 4

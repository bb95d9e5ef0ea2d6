"""Against a real service."""

import asyncio
import inspect
import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import simcore
from simcore import presets
from simcore.client import AsyncClient, Client, ServiceError
from support import POD_8, ROOT
from support.serving import SLOW

STEP = ROOT / "examples/step.yaml"


def test_both_clients_have_the_same_documented_methods():
    names = {name for name in dir(AsyncClient) if name[0] != "_"}
    assert names == {name for name in dir(Client) if name[0] != "_"}
    page = (ROOT / "docs/service.md").read_text()
    for name in names:
        assert inspect.signature(getattr(Client, name)) == inspect.signature(
            getattr(AsyncClient, name)
        )
        assert f"`{name}(" in page


def test_it_needs_nothing_of_the_service_extra():
    code = "import sys, simcore.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "httpx" in loaded
    assert not {"fastapi", "sqlalchemy", "cryptography", "numpy", "simcore.service"} & set(loaded)


def test_pods_and_models(client):
    pod = simcore.load_pod(POD_8)
    link = client.create_model("link", pod.link)
    client.update_model("link", link, link.spec | {"lanes": 2})
    made = client.create_pod(dict(pod) | {"link": link.id})
    assert client.get_pod(made).spec["link"]["lanes"] == 2
    assert simcore.Pod(**client.update_pod(made, pod).spec) == pod
    assert list(client.models("link")) == [client.get_model("link", link.id)]
    client.delete_model("link", link)
    client.delete_pod(made)
    assert [*client.pods(), *client.models("link")] == []
    with pytest.raises(simcore.InputError, match="is no id"):
        client.delete_pod("..")


def test_every_preset_arrives_as_it_is(client):
    for name in presets.pod_names():
        pod = simcore.load_pod(name)
        assert simcore.Pod(**client.validate_pod(pod).spec) == pod
    ideal = simcore.load_pod(POD_8, {"runtime": None})
    assert simcore.Pod(**client.validate_pod(ideal).spec) == ideal


def test_a_refusal_has_the_violations_of_local_validation(client):
    pod = simcore.load_pod(POD_8, {"link.lanes": 3, "switches": 99, "link.delay_ns": float("nan")})
    with pytest.raises(simcore.SimcoreError) as caught:
        client.create_pod(pod)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.violations == simcore.validate(pod)
    assert (error.status, error.code, error.exit_status) == (422, "VAL_PARAM_RANGE", 1)
    assert not client.validate_pod(pod).valid
    assert client.validate_run("ualink-8", "llm-144").errors[0].code == "VAL_MAPPING_REQUIRED"
    with pytest.raises(ServiceError, match="BAD_REQUEST: sede: Extra"):
        client.submit("ualink-8", "moe", sede=1)


def test_keys_come_page_after_page(client, served):
    made = [client.create_key(f"key {index}", "viewer") for index in range(55)]
    assert [key.id for key in client.api_keys()][:-1] == [key.id for key in reversed(made)]
    with Client(served.url, made[0].key) as viewer:
        assert viewer.whoami().role == "viewer"
        client.revoke_key(made[0])
        with pytest.raises(ServiceError, match="UNAUTHENTICATED"):
            viewer.whoami()


def test_a_run_from_a_stream_to_its_result_file(client, tmp_path):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise io.UnsupportedOperation

    workload = client.upload_workload(Pipe(STEP.read_bytes()))
    run = client.submit("ualink-8", workload, seed=7, mapping=range(7, -1, -1))
    assert "Simulated" in "".join(client.logs(run, follow=True))
    options = {"seed": 7, "mapping": range(7, -1, -1)}
    local = simcore.simulate(simcore.load_pod("ualink-8"), simcore.load_workload(STEP), **options)
    client.download(run, "result.h5", tmp_path / "run.h5")
    assert simcore.load_result(tmp_path / "run.h5").digest == local.digest
    assert client.result(run)["digest"] == local.digest
    assert next(client.events(run)).event == "run_submitted"
    client.update_run(run, name="renamed")
    for text in ("renamed", run.id, run.id[:4].upper()):
        assert client.find_run(text).id == run.id
    client.delete_run(run)
    client.delete_workload(workload)
    assert [*client.runs(), *client.workloads()] == []


def test_a_folder_of_more_files_than_one_request_takes(client, simrun):
    Path("wide.yaml").write_text("{ranks: 1000, ops: [{type: compute, duration_us: 1}]}")
    assert simrun("export", "wide.yaml", "--chakra", "trace").status == 0
    first, again = (client.upload_workload("trace", idempotency_key="k") for _ in range(2))
    assert (first.format, first.ranks, first.id) == ("chakra", 1000, again.id)


def test_async_timeout_and_cancel_with_the_blocking_client_in_the_same_loop(client):
    async def main():
        async with AsyncClient() as other:
            run = await other.submit(SLOW["pod_id"], SLOW["workload_id"], engine="line")
            with pytest.raises(ServiceError, match="TIMEOUT"):
                await other.wait(run, timeout_s=0.2)
            client.cancel(run)
            assert (await other.wait(run)).status == "cancelled"
            assert [found.id async for found in other.runs(status="cancelled")] == [run.id]

    asyncio.run(main())


def test_a_plan_a_studys_points_and_finding_by_part_of_a_name(client):
    options = {"global_batch": 8, "seq_len": 512}
    plan = client.submit("h100-sxm", plan={"model": "llama3-8b", **options}, name="A Plan")
    upload = client.upload_workload(io.BytesIO(b"ops: [{type: all_reduce, bytes: 1MiB}]"))
    upload = client.rename_workload(upload, "ours")
    study = client.submit(study={"pods": ["ualink-8"], "jobs": [{"workload": upload}]})
    local = simcore.plan("h100-sxm", "llama3-8b", **options)
    assert (
        json.loads(json.dumps(local.to_dict())).items() <= client.result(client.wait(plan)).items()
    )
    assert client.report(plan).startswith(simcore.report(local).html)
    (point,) = client.points(client.wait(study))
    assert (point.pod, point.job, point.status) == ("ualink-8", "ours", "succeeded")
    assert [run.id for run in client.runs(search="a plan")] == [plan.id]

"""What a run does not read is neither sent, nor stored, nor given out."""

import io
import json
import zipfile
from contextlib import ExitStack

import pytest

import simcore
from simcore.client import Client, ServiceError, files
from simcore.client.requests import run_request
from simcore.errors import InputError, spelling_options
from simcore.protocol import as_request_field
from simcore.service.store.store import attach
from simcore.service.store.tables import artifacts, runs, tenants
from support import ROOT, secret_cases, serving
from support.secret_cases import FILES, SECRET
from support.serving import refusal

RAW = [{"name": name, "content": text} for name, text in FILES.items()]


def local_result():
    with spelling_options(as_request_field):
        return simcore.run_scenario(texts=FILES).to_dict()


def stored(served):
    """All that the service has, decrypted and unpacked."""
    artifact_store = served.store.artifacts
    contents = [
        unzipped(artifact_store.read(file.name)) for file in artifact_store.folder.glob("??/*")
    ]
    others = (file for file in served.store.folder.glob("*") if file.is_file())
    return b"".join([*contents, *(file.read_bytes() for file in others)])


def unzipped(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


def downloads(api, id):
    """All that this key can get of a run. Each artifact is of the listed size."""
    routes = [f"/v1/results/{id}", f"/v1/results/{id}/report", f"/v1/runs/{id}/logs"]
    found = {route: api.get(route).content for route in (*routes, f"/v1/runs/{id}/events")}
    for artifact in api.ok("GET", f"/v1/runs/{id}/artifacts")["items"]:
        content = api.get(f"/v1/runs/{id}/artifacts/{artifact['name']}").raise_for_status().content
        assert len(content) == artifact["size_bytes"]
        found[artifact["name"]] = unzipped(content)
    return found


def same(result, local):
    return {key: result[key] for key in local} == json.loads(json.dumps(local))


@pytest.fixture
def trace(simrun, tmp_path):
    folder = tmp_path / "trace"
    assert (
        simrun("export", ROOT / "examples" / "step.yaml", "--chakra", folder, "--ranks", 8).status
        == 0
    )
    (folder / "credentials.env").write_text(f"KEY={SECRET}")
    return folder


def zipped(folder):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for file in folder.iterdir():
            archive.write(file, f"{folder.name}/{file.name}")
    return buffer.getvalue()


def test_the_client_sends_no_secret_of_texts_files_or_folders(tmp_path):
    folder = secret_cases.write(tmp_path / "scenario")
    for manifests in (FILES, [folder / name for name in FILES], folder):
        sent = json.dumps(run_request(None, None, {"manifests": manifests}))
        assert "mpirun" in sent
        assert SECRET not in sent


def test_a_manifest_that_cannot_be_stripped_is_refused_without_being_sent(between):
    broken = {"a.yaml": f"token: {SECRET}\n  b: ["}
    with Client() as client:
        assert "a.yaml:2" in client.validate_run(manifests=broken).errors[0].message
        with pytest.raises(ServiceError, match=r"a\.yaml:2"):
            client.submit(manifests=broken)
    assert not between.seen


def test_the_command_gives_the_local_result_and_leaves_no_secret(served, client, simrun, tmp_path):
    folder = secret_cases.write(tmp_path / "scenario")
    (folder / "settings.py").unlink()
    for source in (folder, ROOT / "examples" / "scenarios" / "mnnvl"):
        local = simrun("scenario", source, "-o", tmp_path / "saved", "--json").json
        assert SECRET not in (tmp_path / "saved" / "scenario.json").read_text()
        del local["warnings"]  # whose codes are the same, but the service names no flags
        assert same(simrun("job", "submit", source, "--watch", "--json").json["result"], local)
    assert SECRET.encode() not in stored(served)


def test_the_service_strips_what_another_client_sends_before_it_stores(served):
    api = served.tenant()
    refused = [*RAW, {"name": "key.json", "content": json.dumps({"key": SECRET})}]
    assert refusal(api.post("/v1/runs", json={"manifests": refused})) == (422, "BAD_INPUT")
    api.until(id := api.submit({"manifests": RAW}), "succeeded")
    assert same(api.ok("GET", f"/v1/results/{id}"), local_result())
    assert SECRET.encode() not in b"".join(downloads(api, id).values()) + stored(served)


def test_the_client_sends_only_the_traces_files(trace, tmp_path):
    def sent(source):
        with ExitStack() as stack, zipfile.ZipFile(files.opened(stack, source)[1]) as archive:
            return {name.partition("/")[2] for name in archive.namelist()}

    trace_files = {file.name for file in trace.iterdir()} - {"credentials.env"}
    assert sent(trace) == sent(list(trace.iterdir())) == trace_files
    for name in trace_files:
        (trace / name).unlink()
    with pytest.raises(InputError, match="holds no trace"):
        sent(trace)
    (trace / "w.yaml").write_text("ops: [{type: barrier}]")
    assert sent(trace) == {"w.yaml"}


def test_the_service_keeps_only_the_traces_files(served, trace):
    api, loose = served.tenant(), [("file", (f.name, f.read_bytes())) for f in trace.iterdir()]
    for parts in (loose, {"file": ("t.zip", zipped(trace))}):
        assert api.ok("POST", "/v1/workloads", files=parts)["format"] == "chakra"
    assert b"credentials" not in stored(served)


def test_what_was_stored_whole_still_runs_and_is_given_out_stripped(tmp_path, trace):
    with serving.serving(tmp_path / "data") as served:
        api = served.tenant(max_running=0)
        upload = api.ok("POST", "/v1/workloads", files={"file": ("t.zip", zipped(trace))})
        run = api.submit(pod_id="ualink-8", workload_id=upload["id"])
        scenario = api.submit({"manifests": RAW})

        def store_as_before(id, contents, replaced):
            put = served.store.artifacts.put
            blobs = {name: put(api.tenant_id, io.BytesIO(data)) for name, data in contents.items()}
            with served.store.db.write() as db:
                job = db.execute(runs.select().where(runs.c.id == id)).one().job
                job.pop("manifests_stripped", None)
                db.execute(runs.update().where(runs.c.id == id).values(job=job))
                matching = artifacts.c.owner_id == id, artifacts.c.name.startswith(replaced)
                db.execute(artifacts.delete().where(*matching))
                attach(db, id, blobs)

        store_as_before(run, {"input/workload/t.zip": zipped(trace)}, "input/")
        store_as_before(scenario, {"input/manifests.json": json.dumps(FILES).encode()}, "input/")
        viewer = served.key(api, "viewer")
        assert b"mpirun" in downloads(viewer, scenario)["input/manifests.json"]
        with served.store.db.write() as db:
            db.execute(tenants.update().values(max_running=2))
        served.service.dispatcher.wake()
        for id in (run, scenario):
            api.until(id, "succeeded")
        result = api.ok("GET", f"/v1/results/{scenario}")
        assert same(result, local_result())
        del result["warning_codes"]  # 0.1.0 stored none
        result["warnings"] += (
            f"c.json:5: the policy https://me:{SECRET}@example.com/x (for add) is code, and",
            f"bench: all_reduce_perf: what https://me:{SECRET}@$HOST stands for is not known.",
        )
        store_as_before(scenario, {"result.json": json.dumps(result).encode()}, "result.json")
        store_as_before(scenario, {"log.txt": "\n".join(result["warnings"]).encode()}, "log.txt")
        found = {**downloads(viewer, scenario), "run": b"".join(downloads(viewer, run).values())}
        assert [name for name, content in found.items() if SECRET.encode() in content] == []
        assert b".0.et" in downloads(viewer, run)["input/workload/t.zip"]
        assert b"the policy https://example.com (for add)" in found["log.txt"]

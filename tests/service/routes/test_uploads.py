"""Workloads, through the API. Reading one takes a process, so most use one database."""

import io
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT, serving
from support.kineto_files import write_profiles
from support.serving import refusal

TRACES = ROOT.parent / "shared" / "data" / "traces"
WORKLOADS = "/v1/workloads"


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    with serving.serving(tmp_path_factory.mktemp("data"), upload_limit_bytes=2**22) as served:
        yield served


@pytest.mark.skipif(not TRACES.is_dir(), reason="no sample traces in ../shared/data/traces")
@pytest.mark.parametrize(
    ("trace", "sent_as", "query", "flags"),
    [
        ("chakra/stg-dense-dp2-tp2-pp2-8", "folder", "element_bytes=2", ["--element-bytes", 2]),
        ("chakra/stg-fsdp-gzip-6", "zip", "", []),
        ("kineto/megatron-tp8-8", "gztar", "host_pace=false", ["--no-host-pace"]),
        ("kineto/hta-ddp-rank0-of-2", "files", "replicate=true", ["--replicate"]),
        ("aicb/gpt13b-tp8-64.txt", "files", "", []),
    ],
)
def test_a_real_trace_gives_the_figures_of_simrun_inspect(
    one, simrun, tmp_path, trace, sent_as, query, flags
):
    source = TRACES / trace
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    if sent_as in ("zip", "gztar"):
        files = [tmp_path / shutil.make_archive(source.name, sent_as, source.parent, source.name)]
    folder = f"{source.name}/" if sent_as == "folder" else ""  # as a browser names them
    parts = [("file", (folder + file.name, file.read_bytes())) for file in files]
    summary = one.admin.ok("POST", f"{WORKLOADS}?{query}", files=parts)["summary"]
    expected = simrun("inspect", source, *flags, "--json").json
    assert len(summary["warnings"]) == len(expected.pop("warnings"))
    if sent_as in ("files", "folder") and source.is_dir():
        del expected["name"]  # it may be the folder's
    assert {key: summary[key] for key in expected} == expected
    assert str(one.store.folder) not in str(summary)


def test_uploads_that_race_with_one_idempotency_key_make_one_workload(served, api):
    def post(name="w.yaml", text="name: unmistakable\nops: [{type: barrier}]", query=""):
        return api.post(WORKLOADS + query, files={"file": (name, text)}, headers=once)

    once = {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(2) as pool:
        responses = [future.result() for future in [pool.submit(post), pool.submit(post)]] + [
            post()
        ]
    (made,) = api.ok("GET", WORKLOADS)["items"]
    assert [(response.status_code, response.json()) for response in responses] == [(201, made)] * 3
    for response in (post(text="ops: []"), post(name="v.yaml"), post(query="?name=b")):
        assert refusal(response) == (409, "IDEMPOTENCY_CONFLICT")
    for file in served.store.artifacts.folder.glob("??/*"):
        assert b"unmistakable" not in file.read_bytes()
    assert not list(served.store.work.glob("task-*"))
    route = f"{WORKLOADS}/{made['id']}"
    assert api.ok("GET", route) == made
    api.ok("DELETE", route)
    assert refusal(api.get(route)) == (404, "NOT_FOUND")


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("../../w.yaml", b"ops: [{type: nap}]", "w.yaml:1"),
        ("t.zip", zipped({"t/a.0.et": "", "t/a.2.et": ""}), "missing for rank 1"),
        ("t.zip", zipped({"../a": ""}), "'../a' is no plain name"),
        ("t.zip", zipped({"a": bytes(2**24 + 1)}), "unpacks to more than 16 MiB"),
    ],
)
def test_a_refusal_names_the_users_file_and_no_folder_of_the_servers(one, name, content, cause):
    api = one.tenant()
    response = api.post(WORKLOADS, files={"file": (name, content)})
    assert refusal(response)[0] == 422
    assert cause in response.text
    assert str(one.store.folder) not in response.text
    assert api.ok("GET", WORKLOADS)["items"] == []


def test_nothing_that_a_run_leaves_shows_a_folder_of_the_servers(one):
    api = one.tenant()
    upload = api.ok(
        "POST", WORKLOADS, files={"file": ("t.zip", zipped({"t/w.yaml": "ops: [{type: barrier}]"}))}
    )
    for id in (api.submit(workload_id=upload["id"]), api.submit()):
        api.until(id, "succeeded")
        routes = [
            f"/v1/results/{id}",
            *(f"/v1/runs/{id}{suffix}" for suffix in ("", "/logs", "/events")),
        ]
        for artifact in api.ok("GET", f"/v1/runs/{id}/artifacts")["items"]:
            routes.append(f"/v1/runs/{id}/artifacts/{artifact['name']}")
        for route in (*routes, "/v1/presets", WORKLOADS):
            content = api.get(route).raise_for_status().content
            for folder in (one.store.folder, ROOT, sys.prefix):
                assert str(folder).encode() not in content, route
    for name in ("..%2F..%2Fsecret.key", one.store.secret_file):
        assert refusal(api.get(f"/v1/runs/{id}/artifacts/{name}")) == (404, "NOT_FOUND")


def test_a_profile_is_read_with_several_groups_and_widened(api, tmp_path):
    def program(host):
        host.kernel(10)
        host.collective(5)

    files = [
        ("file", (f.name, f.read_bytes()))
        for f in write_profiles(tmp_path / "p", program, 2).iterdir()
    ]
    query = {"groups": ["0-1", "dp=0-1"], "widen": 6}
    assert api.ok("POST", "/v1/workloads", files=files, params=query)["ranks"] == 6

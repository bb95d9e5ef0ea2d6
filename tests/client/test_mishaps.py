"""With something going wrong between the client and a real service."""

import asyncio
import ssl
import subprocess

import pytest

import simcore
from simcore import InputError
from simcore.client import AsyncClient, Client, ServiceError
from support import ROOT
from support.go_between import altered, answer, cut_short, go_between, lost, passed
from support.programs import require


def test_retries_wait_as_asked_and_make_one_run(between):
    between.mishaps += [answer(429, Retry_After=1), lost, answer(503)]
    waits = []
    with Client(on_retry=lambda error, wait_s: waits.append(wait_s)) as client:
        run = client.submit("ualink-8", "moe")
        assert [found.id for found in client.runs()] == [run.id]
    assert len(waits) == 3
    assert waits[0] >= 1


def test_an_async_upload_is_sent_again_from_its_start(between):
    async def main():
        async with AsyncClient() as client:
            between.mishaps += [passed, lost]
            await client.whoami()
            made = await client.upload_workload(step := ROOT / "examples/step.yaml")
            assert made.size_bytes == step.stat().st_size
            assert [workload async for workload in client.workloads()] == [made]

    asyncio.run(main())


def test_a_file_that_grows_while_it_is_sent(between, tmp_path):
    (file := tmp_path / "step.yaml").write_text("ops: []")
    between.mishaps.append(answer(503))
    with (
        Client(on_retry=lambda *_: file.write_text("ops: [] # more")) as client,
        pytest.raises(InputError, match="changed while"),
    ):
        client.upload_workload(file)


@pytest.mark.parametrize("wait", ["300", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_too_long_a_wait_is_left_to_the_caller(between, wait):
    between.mishaps.append(answer(503, Retry_After=wait))
    with Client() as client, pytest.raises(ServiceError) as caught:
        client.whoami()
    assert caught.value.retry_after_s >= 300
    assert len(between.seen) == 1


def test_retries_end(between):
    between.mishaps += [answer(502)] * 100
    with Client(retry_s=0.5) as client, pytest.raises(ServiceError, match="UNREACHABLE"):
        client.whoami()
    assert len(between.seen) == 2  # the second pause would pass the bound


def test_a_lost_answer_neither_makes_a_second_key_nor_fails_a_deletion(between):
    with Client() as client:
        run = client.cancel(client.submit("ualink-8", "moe"))
        between.mishaps += [lost, lost]
        with pytest.raises(ServiceError, match="UNREACHABLE"):
            client.create_key("once")
        client.delete_run(run)
        assert [key.name for key in client.api_keys()] == ["once", "admin"]
        with pytest.raises(ServiceError, match="NOT_FOUND"):
            client.delete_run(run)


def test_a_newer_service_may_add_keys_and_statuses(between):
    with Client() as client:
        run = client.submit("ualink-8", "moe")
        new = {"status": "paused", "kind": "sweep", "colour": "red"}
        end = {"status": "preempted", "finished_at": "2030-01-01T00:00:00Z"}
        between.mishaps += [altered(lambda body: body | new), altered(lambda body: body | end)]
        assert [now.status for now in client.watch(run)] == ["paused", "preempted"]


def test_a_download_is_whole_and_right_or_changes_nothing(client, served, tmp_path):
    run, path = client.wait(client.submit("ualink-8", "all-reduce")), tmp_path / "saved"
    path.write_text("earlier")
    with pytest.raises(InputError, match="force=True"):
        client.download(run, "result.h5", path)
    with go_between(served.url) as between, Client(between.url) as far:
        between.mishaps += [passed, answer(200, b"other"), passed, cut_short]
        with pytest.raises(ServiceError, match="DAMAGED"):
            far.download(run, "result.h5", path, force=True)
        assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
        assert far.download(run, "result.h5", path, force=True).size_bytes == path.stat().st_size
    simcore.load_result(path).save(path)
    assert client.download(run, "result.h5", path).size_bytes == path.stat().st_size


def test_the_key_follows_no_redirect_and_takes_no_proxy_from_loopback(between, served, monkeypatch):
    with go_between(served.url) as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        between.mishaps.append(answer(307, Location=f"{elsewhere.url}/v1/session"))
        with Client() as client, pytest.raises(ServiceError, match="redirects"):
            client.whoami()
        assert (len(between.seen), elsewhere.seen) == (1, [])


def test_plain_http_beyond_loopback_must_be_asked_for(between, monkeypatch):
    monkeypatch.setattr("simcore.client.access._is_loopback", lambda host: False)
    with pytest.raises(InputError, match="plain HTTP"):
        Client()
    with Client(allow_http=True) as client:
        assert client.whoami().role == "admin"


def test_a_private_ca(client, served, tmp_path):
    require("openssl")
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *more], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with go_between(served.url, tls) as between:
        with Client(between.url) as wary, pytest.raises(ServiceError, match="not trusted"):
            wary.whoami()
        assert not between.seen
        with Client(between.url, ca_file=certificate) as trusting:
            assert trusting.whoami().role == "admin"
        with pytest.raises(InputError, match="holds no certificate"):
            Client(between.url, ca_file=key)

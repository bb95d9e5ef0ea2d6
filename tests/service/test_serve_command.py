"""`simrun serve`, as an operator starts it."""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from support import SIMRUN
from support.serving import PATIENCE_S, Api
from support.tls import certificate


@contextmanager
def started(folder, *options, terminal=False):
    """The process, and its URL. Its `stdout` has both streams."""
    command = [*SIMRUN, "serve", "--port", "0", *options]
    reading, writing = os.openpty() if terminal else os.pipe()
    with subprocess.Popen(command, cwd=folder, stdout=writing, stderr=writing) as process:
        os.close(writing)
        process.stdout = os.fdopen(reading)
        try:
            line = process.stdout.readline()
            assert line.startswith(f"Serving {folder}/simcore-data at "), line
            yield process, line.split()[-1]
        finally:
            process.kill()


def test_only_the_first_start_shows_a_key_and_a_link(new_database, tmp_path, simrun):
    options = ["--database-url", database] if (database := new_database()) else []
    with started(tmp_path, *options, terminal=True) as (process, url):
        key, link = (process.stdout.readline().split()[-1] for _ in range(2))
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+", url)
        with Api(url) as browser:
            token = link.removeprefix(f"{url}/#token=")
            assert browser.ok("POST", "/v1/session", json={"key": token})["operator"]
        second = simrun("serve", "--port", 0, *options)
        assert (second.status, second.out) == (2, "")
        assert "simcore-data is being served" in second.err
        process.send_signal(signal.SIGINT)
        assert (process.stdout.readline(), process.wait()) == ("Interrupted.\n", 130)
    with started(tmp_path, *options, terminal=True) as (process, url), Api(url, key) as api:
        assert api.ok("GET", "/v1/session")["tenant"] == "default"
        process.terminate()
        assert (process.stdout.readline(), process.wait()) == ("Interrupted.\n", 143)


def test_a_log_gets_no_key_but_the_command_that_makes_one(tmp_path, simrun):
    with started(tmp_path) as (process, url):
        command = process.stdout.readline().partition(": simrun ")[2]
        assert command == f"admin key --data {tmp_path}/simcore-data --url {url}\n"
        with Api(url, simrun(*command.split(), "--json").json["key"]) as api:
            assert len(api.ok("GET", "/v1/admin/keys")["items"]) == 1
            assert api.ok("GET", "/v1/session")["operator"]
        process.terminate()
        assert process.stdout.read() == "Interrupted.\n"


def test_the_databases_password_is_in_neither_the_log_nor_ps(postgresql, tmp_path):
    database = postgresql().replace("simcore@", "simcore:hunter2@")
    with started(tmp_path, f"--database-url={database}") as (process, _):
        arguments = Path(f"/proc/{process.pid}/cmdline").read_text()
        assert ("--database-url=" in arguments, "hunter2" in arguments) == (True, False)
        assert process.stdout.readline().endswith(" --database-url ...\n")


def test_with_a_certificate_it_speaks_tls_1_3_alone(tmp_path):
    certificate(tmp_path)
    tls = "--tls-cert", "cert", "--tls-key", "key"
    with started(tmp_path, *tls, terminal=True) as (process, url):
        body = {"key": process.stdout.readline().split()[-1]}
        trust = ssl.create_default_context(cafile=tmp_path / "cert")
        options = {"base_url": url, "verify": trust, "trust_env": False, "timeout": PATIENCE_S}
        with httpx.Client(**options) as client:
            response = client.post("/v1/session", json=body)
            connection = response.extensions["network_stream"].get_extra_info("ssl_object")
            assert connection.version() == "TLSv1.3"
        assert "Secure" in response.headers["Set-Cookie"].split("; ")
        trust.maximum_version = ssl.TLSVersion.TLSv1_2
        with httpx.Client(**options) as client:
            for target in (url, url.replace("https", "http")):
                with pytest.raises(httpx.TransportError):
                    client.get(f"{target}/openapi.json")


def test_plain_http_beyond_loopback_is_refused_before_binding(simrun, tmp_path, monkeypatch):
    def bind(address, **_):
        raise OSError(0, f"would have bound {address[0]}")

    monkeypatch.setattr(socket, "create_server", bind)
    done = simrun("serve", "--host", "0.0.0.0", "--port", 0)
    assert (done.status, "in plain HTTP" in done.err) == (2, True)
    assert (
        "would have bound" in simrun("serve", "--host", "0.0.0.0", "--port", 0, "--allow-http").err
    )
    assert not any(tmp_path.iterdir())


def test_a_port_that_is_in_use(simrun, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = simrun("serve", "--port", taken.getsockname()[1])
    assert (done.status, "already in use" in done.err) == (2, True)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--database-url hunter2", "is no URL"),
        ("--database-url oracle://me:hunter2@/db", "is no URL"),
        ("--database-url postgresql://me:hunter2/db?host={tmp}", "is no URL"),
        ("--database-url postgresql://me:a@hunter2@/db?host={tmp}", "%40"),
        ("--database-url postgresql://me:hunter2@/db?host={tmp}", "cannot be opened"),
        ("--database-url postgresql+psycopg2://me:hunter2@/db?host={tmp}", "cannot be opened"),
        ("--database-url postgresql://:1/db?password=a@hunter2/?host={tmp}", "%40"),
        ("--database-url sqlite://", "is no URL"),
        ("--database-url sqlite:///file", "not a database"),
        ("--data file", "file: File exists"),
        ("--tls-cert file --tls-key file", "cannot be used"),
        ("--tls-key file", "cannot be used"),
        ("--time-limit nan", "give a number"),
        ("--proxy nginx", "nginx is no IP address"),
        ("--upload-limit lots", "a size such as"),
    ],
)
def test_bad_options_are_named_and_no_password_is_shown(simrun, tmp_path, options, cause):
    (tmp_path / "file").write_text("some text\n" * 100)
    done = simrun("serve", "--port", 0, *options.format(tmp=tmp_path).split())
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
    assert "hunter2" not in done.err


def test_without_the_extra_it_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['sqlalchemy'] = None; from simcore.cli import main; main()"
    command = [sys.executable, "-c", code, "serve", "--port", "0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 2)
    assert 'pip install ".[service]"' in done.stderr

"""A loopback server that passes requests on to a real service, but for the mishaps it is given."""

import json
import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from support.serving import PATIENCE_S


def answer(status, body=b"", **headers):
    """The service never sees the request."""
    return lambda forward: (status, {k.replace("_", "-"): v for k, v in headers.items()}, body)


def lost(forward):
    """The service does it, and the connection breaks before the answer."""
    forward()


def passed(forward):
    return forward()


def cut_short(forward):
    status, _, body = forward()
    return status, {"Content-Length": len(body)}, body[: len(body) // 2]


def altered(change):
    def mishap(forward):
        status, headers, body = forward()
        return status, headers, json.dumps(change(json.loads(body))).encode()

    return mishap


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if len(content) < int(self.headers.get("Content-Length", 0)):
            return
        self.server.seen.append((self.command, self.path, self.headers))

        def forward():
            given = {"headers": dict(self.headers), "content": content}
            real = self.server.upstream.request(self.command, self.path, **given)
            return real.status_code, {}, real.content

        if sent := (self.server.mishaps.pop(0) if self.server.mishaps else passed)(forward):
            status, headers, body = sent
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def go_between(url, tls=None):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server,
        httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_S) as server.upstream,
    ):
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.mishaps, server.seen = [], []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def aim(monkeypatch, url, key):
    """Points the environment at that service alone."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("SIMCORE_API", "SIMCORE_ALLOW")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SIMCORE_URL", url)
    monkeypatch.setenv("SIMCORE_API_KEY", key)

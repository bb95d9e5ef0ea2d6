"""A certificate for loopback, and nginx as a proxy that has it."""

import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.serving import eventually

_NGINX = """
daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
  access_log off; {scratch}
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate {cert}; ssl_certificate_key {key};
    location /simcore/ {{
      proxy_pass {url}/; proxy_bind 127.0.0.2; client_max_body_size 0;
      proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Proto https;
    }}
  }}
}}
"""
PROXY = "127.0.0.2"  # where the proxy's own connections come from


def certificate(folder):
    """The paths of a self-signed one and of its key."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    valid = (datetime.now(UTC) + timedelta(days=days) for days in (-1, 1))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    signed = builder.add_extension(loopback, False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cert").write_bytes(signed.public_bytes(pem))
    (folder / "key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return folder / "cert", folder / "key"


@contextmanager
def nginx(url):
    """Yields the address at which it serves `url`: with TLS, and under a path."""
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        assert not os.environ.get("SIMCORE_REQUIRE_SERVERS"), "nginx is missing"
        pytest.skip("nginx is missing: apt install nginx-light")
    with tempfile.TemporaryDirectory() as name, socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        folder, port = Path(name), reserved.getsockname()[1]
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        scratch = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        cert, key = certificate(folder)
        settings = {"folder": folder, "scratch": scratch, "port": port, "cert": cert, "key": key}
        (folder / "conf").write_text(_NGINX.format(url=url, **settings))
        with subprocess.Popen([program, "-e", "stderr", "-c", folder / "conf"]) as process:
            try:
                eventually(lambda: (folder / "pid").exists() or process.poll() is not None)
                assert process.poll() is None
                yield f"https://127.0.0.1:{port}/simcore"
            finally:
                process.terminate()

"""`simrun serve`: the socket, TLS, the first key, and one service to a data folder."""

import gc
import ipaddress
import logging
import socket
import ssl
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing

import sqlalchemy as sa
import uvicorn

from simcore.errors import InputError, option
from simcore.protocol import Quotas
from simcore.service.routes.app import make_app
from simcore.service.settings import Settings
from simcore.service.store import accounts
from simcore.service.store.journal import Actor, Edit
from simcore.service.store.store import Store, lock_data_folder
from simcore.service.store.tables import tenants
from simcore.service.workers.launchers import check_launcher

# Longer than clients and proxies keep an idle connection, or they would send on one as it closes.
_KEEP_ALIVE_S = 75


def serve(
    settings: Settings,
    host: str,
    port: int,
    *,
    tls_cert: str | None,
    tls_key: str | None,
    allow_http: bool,
    say: Callable[[str], None],
    to_terminal: bool,
    key_command: Callable[[str], str],
) -> None:
    """Until Ctrl-C or SIGTERM. `key_command` gives the command that makes a key, for a URL."""
    check_launcher(settings)
    tls = _tls(tls_cert, tls_key) if tls_cert or tls_key else None
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, port, anywhere=bool(tls) or allow_http))
        lock_data_folder(stack, settings.data)
        store = stack.enter_context(closing(Store(settings)))
        tempfile.tempdir = str(store.work)  # where uploads wait
        name = f"[{host}]" if ":" in host else host
        if ipaddress.ip_address(listener.getsockname()[0]).is_unspecified:
            name = socket.gethostname()
        url = f"{'https' if tls else 'http'}://{name}:{listener.getsockname()[1]}"
        if not _welcome(store, url, say, to_terminal=to_terminal):
            say(f"For an admin key and a sign-in link, run as this user: {key_command(url)}")
        logging.basicConfig(format="%(message)s")
        logging.getLogger("simcore").setLevel(logging.INFO)
        server = http_server(store, tls)
        gc.freeze()  # or each full collection holds up all requests, to walk what was imported
        server.run([listener])


def http_server(store: Store, tls: ssl.SSLContext | None = None) -> uvicorn.Server:
    config = uvicorn.Config(
        make_app(store), log_config=None, server_header=False,
        forwarded_allow_ips=list(store.settings.proxies),
        timeout_keep_alive=_KEEP_ALIVE_S, timeout_graceful_shutdown=10,
    )  # fmt: skip
    config.load()
    config.ssl = tls
    return uvicorn.Server(config)


def listen(host: str, port: int, *, anywhere: bool = False) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (anywhere or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(
                f"On {host}, keys would cross the network in plain HTTP.",
                f"Give {option('tls_cert')} and {option('tls_key')} or, "
                f"behind a proxy that has TLS, {option('allow_http')}.",
            )
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        fix = f"Choose another {option('host')} or {option('port')}."
        raise InputError(f"Cannot listen on {host} port {port}: {cause}.", fix) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def _tls(tls_cert: str | None, tls_key: str | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    try:
        context.load_cert_chain(tls_cert or "", tls_key, password="")
    except OSError as error:
        raise InputError(
            f"{option('tls_cert')} and {option('tls_key')} cannot be used: {error.strerror}.",
            "Give a PEM certificate chain, and its key with no password.",
        ) from None
    return context


def _welcome(store: Store, url: str, say: Callable[[str], None], *, to_terminal: bool) -> bool:
    """Whether the operator has a key. Only a terminal is shown one: other output may be a log."""
    serving = f"Serving {store.folder} at {url}"
    with store.db.write() as db:
        is_first = not db.scalar(sa.select(tenants.c.id).limit(1))
        tenant = accounts.add_tenant(db, "default", Quotas()) if is_first else None
        if tenant and to_terminal:  # shown before the commit, so there is never a key nobody saw
            key, secret = accounts.add_key(db, tenant.id, "admin", "admin")
            Actor(tenant.id, "simrun serve").audit(
                db,
                "POST",
                f"/v1/admin/keys/{key.id}",
                edit=Edit(key.name, after={"role": key.role}),
            )
            token = accounts.add_session(db, key.id, is_link=True)
            say(serving)
            say(f"Admin key, shown only now: {secret}")
            say(f"Sign in, once and within a day: {url}/#token={token}")
            return True
        has_key = accounts.operator_has_key(db)
    say(serving)
    return has_key

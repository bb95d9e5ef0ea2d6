"""Where the service is, and the key. A key leaves this machine only under TLS, unless asked."""

import ipaddress
import os
import re
import ssl
from collections.abc import Callable
from os import PathLike
from typing import Any, TypedDict

import httpx

from simcore.errors import InputError, SimcoreError, option
from simcore.io.text import read_text

StrPath = str | PathLike[str]

DEFAULT_URL = "http://127.0.0.1:8000"  # that of `simrun serve`


class ClientSettings(TypedDict, total=False):
    """The keyword arguments of both clients."""

    key_file: StrPath | None
    ca_file: StrPath | None
    allow_http: bool
    timeout_s: float
    retry_s: float
    on_retry: Callable[[SimcoreError, float], None] | None


def http_options(url: str | None, key: str | None, settings: ClientSettings) -> dict[str, Any]:
    """For an httpx client. What is not given comes from the environment."""
    address = _address(url or os.environ.get("SIMCORE_URL") or DEFAULT_URL)
    local, plain = _is_loopback(address.host), address.scheme == "http"
    if plain and not (local or settings.get("allow_http")):
        raise InputError(
            f"With {address}, the key would cross the network in plain HTTP.",
            f"Use https://, or on a network that you trust, {option('allow_http', True)}.",
        )
    ca_file = settings.get("ca_file") or os.environ.get("SIMCORE_CA_FILE")
    return {
        "base_url": address,
        "headers": {"Authorization": f"Bearer {_key(key, settings.get('key_file'))}"},
        "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else _trust(ca_file),
        "trust_env": not local,  # or http_proxy would take the key off this machine
        "follow_redirects": False,
    }


def _address(url: str) -> httpx.URL:
    fix = "Write it as in https://HOST:8000."
    try:
        address = httpx.URL(url.strip())
        address.host.encode("idna")
    except (httpx.InvalidURL, UnicodeError):
        raise InputError("The service's URL is no URL.", fix) from None
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError("The service's URL must start with https:// or http:// and a host.", fix)
    if address.userinfo or not 0 < (address.port or 1) < 2**16:
        raise InputError("The service's URL has a user's name in it, or no valid port.", fix)
    # People paste the sign-in link, or the API's root.
    path = address.path.rstrip("/").removesuffix("/v1")
    return address.copy_with(path=path, query=None, fragment=None)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _key(key: str | None, file: StrPath | None) -> str:
    if not (key or file):
        key, file = os.environ.get("SIMCORE_API_KEY"), os.environ.get("SIMCORE_API_KEY_FILE")
    if not (key or file):
        raise InputError(
            "There is no API key.",
            f"Set SIMCORE_API_KEY, or name a file that holds it with {option('key_file')}. "
            "On the service's machine, `simrun admin key` makes one.",
        )
    try:
        text = key or read_text(file or "")
    except InputError as error:
        raise InputError(error.message, "Give a text file that holds the key alone.") from None
    if not (found := re.fullmatch(r"\s*([!-~]{1,500})\s*", text)):
        subject = "The API key is" if key else f"{file} holds"
        raise InputError(f"{subject} not one word of ASCII.", "Give the key alone.")
    return found[1]


def _trust(ca_file: StrPath | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except (OSError, ValueError) as error:
        cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.args[-1]
        raise InputError(f"{ca_file} cannot be used: {cause}.", "Give a CA's PEM file.") from None

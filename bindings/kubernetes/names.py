"""The names that Kubernetes allows."""

import re

from simcore.io.cursor import Cursor

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_DNS_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")


def read_name(field: Cursor, default: str = "", pattern: re.Pattern[str] = _DNS_NAME) -> str:
    text = field.text(default) or field.required().text()
    if not pattern.fullmatch(text):
        raise field.mismatch(
            "a valid name",
            f"Use at most {63 if pattern is DNS_LABEL else 253} lower-case letters, digits "
            "and `-`, with a letter or digit at each end.",
        )
    return text

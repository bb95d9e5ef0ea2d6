"""Names a file that is not what was asked for, by its first bytes or by its keys."""

import re
from collections.abc import Collection

_BENCHMARK = "the output of nccl-tests or rccl-tests (input for `simrun calibrate`)"
_BENCHMARK_MARKS = (b"# nThread ", b"# Collective test starting", b" algbw  ", b",algbw,busbw,")
_OWN_KEY = re.compile(rb"""(?im)\A\s*\{|^[ \t"']{0,40}(?:name|node|switch|ops)["']? *:\s""")
_MAGIC = {
    rb"\x89HDF": "an HDF5 file, such as a result of `simrun run`",
    rb"\x1f\x8b": "a gzip archive",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "a bzip2, xz or zstd archive",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a zip archive or an Office file",
    rb".{257}ustar[\0 ]": "a tar archive",
    rb"%PDF-": "a PDF file",
    rb"\{\\rtf": "an RTF file",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"\s*<(?i:!doctype html|html)": "an HTML page",
    rb"\s*<\?xml": "an XML file",
    rb"(?:#[^\n]*\n|\s)*\[[\w.-]+\]\s+[\w.-]+ *=": "a TOML or INI file",
}
_KEYS = {
    ("apiversion", "kind"): "a Kubernetes manifest",
    ("traceevents",): "a profiler trace (Chrome or Kineto)",
    ("schema", "pid"): "a PyTorch execution trace",
    ("model_type",): "a Hugging Face model configuration",
    ("npus_count",): "an ASTRA-sim network configuration",
    ("$schema", "properties"): "a JSON Schema",
    ("nccl_version", "config", "results"): _BENCHMARK,
    ("ops",): "a workload file",
    ("node", "switch"): "a pod file",
    ("pods", "jobs"): "a study file",
}


def name_of_bytes(content: bytes) -> str | None:
    """What a file that starts like this is, such as "a gzip archive"."""
    if name := name_of_magic(content):
        return name
    # A pod or workload may quote a log in its comments.
    is_log = any(mark in content for mark in _BENCHMARK_MARKS) and not _OWN_KEY.search(content)
    return _BENCHMARK if is_log else None


def name_of_magic(content: bytes) -> str | None:
    """As `name_of_bytes`, for the formats that their very first bytes give away."""
    head = content[:512]
    return next((name for magic, name in _MAGIC.items() if re.match(magic, head, re.DOTALL)), None)


def name_of_data(data: object, expected_keys: Collection[str] = ()) -> str | None:
    """What a document with these top-level keys is, unless they are the expected ones."""
    if not isinstance(data, dict):
        return None
    keys = {str(key).lower() for key in data}
    if len(keys.intersection(expected_keys)) > 3:  # the right kind of file, with a stray key
        return None
    keys.difference_update(expected_keys)
    return next((name for marks, name in _KEYS.items() if keys.issuperset(marks)), None)


def keys_naming(name: str) -> tuple[str, ...]:
    """The top-level keys for which `name_of_data` gives `name`."""
    return next(marks for marks, other in _KEYS.items() if other == name)

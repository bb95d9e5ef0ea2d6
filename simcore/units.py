"""Numbers, sizes and times as people write them. Each parser raises `ValueError` with the cause."""

import math
import re
from fractions import Fraction

_QUANTITY = re.compile(
    r"([+-]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?)\s*([^\W\d_]*(?:/s)?)",
    re.IGNORECASE,
)
_SIZES = {"b": 1, "byte": 1, "bytes": 1} | {
    prefix + suffix: base ** (power + 1)
    for power, prefix in enumerate("kmgtp")
    for suffix, base in (("ib", 1024), ("i", 1024), ("b", 1000))
}
_NCCL_SIZES = {prefix: 1024 ** (power + 1) for power, prefix in enumerate("kmgt")}
_TIMES = {"ps": 1, "ns": 10**3, "us": 10**6, "µs": 10**6, "μs": 10**6, "ms": 10**9, "s": 10**12}
_TIMES |= {"min": 60 * 10**12, "h": 3600 * 10**12}
_TIMES |= {"nsec": 10**3, "usec": 10**6, "msec": 10**9, "sec": 10**12}
_RATE = re.compile(r"(?i:([mgt]))(b|B|(?i:bits?|bytes?))(?:/s|ps)")
_GIGA = {"m": Fraction(1, 1000), "g": Fraction(1), "t": Fraction(1000)}


def exact(number: float) -> Fraction:
    """The decimal that a number was written as: 0.1 is one tenth."""
    return Fraction(str(number))


def quantity(value: object) -> tuple[Fraction, str]:
    """A finite number, quoted or not, and the unit after it as written; the unit may be empty."""
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    if isinstance(value, list | tuple | dict):
        raise ValueError(f"a {'section' if isinstance(value, dict) else 'list'} is not a number")
    if isinstance(value, int) and abs(value) >= 10**100:
        raise ValueError("the number is too large")
    text = str(value).strip()
    parts = _QUANTITY.fullmatch(text) if len(text) <= 100 else None
    if parts is None:
        hint = "; write it without commas, with a point for decimals" if "," in text else ""
        raise ValueError(f"{text[:40]!r} is not a number{hint}")
    return Fraction(parts[1]), parts[2]


def parse_size(value: object, *, nccl: bool = False) -> int:
    """Bytes in `4096`, `64MiB` or `1.5 GB`. With `nccl`, a bare K, M or G is a power of two."""
    number, unit = quantity(value)
    scale = (_SIZES | _NCCL_SIZES if nccl else _SIZES).get(unit.lower() or "b")
    if unit.lower() in _NCCL_SIZES and scale is None:
        prefix = unit.upper()
        raise ValueError(
            f"{value!r} is ambiguous; write {prefix}iB (powers of 2) or {prefix}B (powers of 10)"
        )
    if scale is None:
        raise ValueError(f"{unit!r} is not a unit of size; use B, KiB, MiB, GiB, KB, MB or GB")
    if number < 0:
        raise ValueError(f"a size cannot be negative, and {value!r} is")
    if scale == 1 and number.denominator != 1:
        raise ValueError(f"{value!r} is not a whole number of bytes")
    return math.ceil(number * scale)


def parse_time(value: object, default_unit: str | None = None) -> Fraction:
    """Picoseconds in `500ms` or `1.5 us`. A bare number is in `default_unit`, if there is one."""
    number, unit = quantity(value)
    if not (unit or default_unit):
        raise ValueError(f"{value!r} needs a unit, as in {value}ms or {value}us")
    scale = _TIMES.get(unit.lower() or str(default_unit))
    if scale is None:
        raise ValueError(f"{unit!r} is not a unit of time; use ps, ns, us, ms, s, min or h")
    return number * scale


def parse_bit_rate(value: object) -> Fraction:
    """Gb/s in `200`, `200G`, `200Gbps` or `0.2 Tb/s`."""
    number, unit = quantity(value)
    return number if unit in ("", "G", "g") else number * _rate_scale(unit, "Gb/s", "b", "bit")


def parse_byte_rate(value: object) -> Fraction:
    """GB/s in `512`, `512GB/s` or `3.35 TB/s`."""
    number, unit = quantity(value)
    return number * _rate_scale(unit, "GB/s", "B", "byte") if unit else number


def _rate_scale(unit: str, usual: str, letter: str, word: str) -> Fraction:
    """Bits for bytes, or the reverse, is as likely a slip as meant, so it is never converted."""
    parts = _RATE.fullmatch(unit)
    if not parts or not (parts[2] == letter or parts[2].lower().startswith(word)):
        raise ValueError(f"{unit!r} is not a unit of {word}s a second; use {usual}")
    return _GIGA[parts[1].lower()]


def counted(count: int, noun: str) -> str:
    ending = "es" if noun.endswith("ch") else "s"
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}{ending}"


def format_size(size: float) -> str:
    """A size for people, to four digits: `64 MiB`."""
    units = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
    power = sum(size >= 1024**step for step in range(1, len(units)))
    return f"{size / 1024**power:.4g} {units[power]}"


def format_time(microseconds: float) -> str:
    """A time for people, to four digits: `1.25 ms`."""
    for unit, scale in (("s", 1e6), ("ms", 1e3), ("µs", 1.0)):
        if microseconds >= scale:
            value = microseconds / scale
            return f"{value:.4g} {unit}" if value < 9999 else f"{value:,.0f} {unit}"
    return f"{microseconds * 1e3:.4g} ns"


def format_wait(seconds: float) -> str:
    """An estimate of real time, roughly: `3 min`."""
    for unit, scale in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * scale:
            return f"{seconds / scale:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def time_left_s(done: float, elapsed_s: float) -> float:
    """At the pace so far, for a fraction `done` above 0."""
    return elapsed_s * (1 - done) / done


def format_progress(done: float, elapsed_s: float) -> str:
    """As in `40% done, about 3 min left`."""
    left = f", about {format_wait(time_left_s(done, elapsed_s))} left" if done > 0 else ""
    return f"{done:.0%} done{left}"

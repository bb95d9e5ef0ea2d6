import math
from fractions import Fraction

import pytest

from simcore.units import (
    exact,
    format_size,
    format_time,
    parse_bit_rate,
    parse_byte_rate,
    parse_size,
    parse_time,
)


@pytest.mark.parametrize(
    ("parse", "value", "expected"),
    [
        (parse_size, 4096.0, 4096),
        (parse_size, "1_000", 1000),
        (parse_size, "64MiB", 67_108_864),
        (parse_size, "1.5 gb", 1_500_000_000),
        (parse_size, "0.001KiB", 2),
        (parse_time, "500ms", 500_000_000_000),
        (parse_time, "0.1 µs", 100_000),
        (parse_bit_rate, "200G", 200),
        (parse_bit_rate, "1.6 Tbit/s", 1600),
        (parse_byte_rate, "3.35TB/s", 3350),
        (parse_byte_rate, "500 MBps", 0.5),
    ],
)
def test_quantities(parse, value, expected):
    assert parse(value) == expected


@pytest.mark.parametrize(
    ("parse", "value", "cause"),
    [
        (parse_size, "8M", "ambiguous"),
        (parse_size, "8Mbit", "not a unit of size"),
        (parse_size, "1,024", "without commas"),
        (parse_size, "8ms", "not a unit of size"),
        (parse_size, -1, "negative"),
        (parse_size, 1.5, "whole number"),
        (parse_size, True, "not a number"),
        (parse_size, [1], "a list"),
        (parse_size, math.inf, "finite"),
        (parse_size, "1e999999999", "not a number"),
        pytest.param(parse_size, 10**5000, "too large", id="huge"),
        (parse_time, 5, "needs a unit"),
        (parse_time, "5 MiB", "not a unit of time"),
        (parse_bit_rate, "25GB/s", "bits a second"),
        (parse_byte_rate, "512Gb/s", "bytes a second"),
        (parse_byte_rate, "512gbps", "bytes a second"),
    ],
)
def test_refusals_give_the_cause(parse, value, cause):
    with pytest.raises(ValueError, match=cause):
        parse(value)


def test_bare_numbers_and_prefixes_follow_the_caller():
    assert parse_size("8G", nccl=True) == 8 * 2**30
    assert parse_time(2, "us") == 2_000_000
    assert exact(0.1) == Fraction(1, 10)


def test_formats():
    assert list(map(format_size, [0, 1023, 1536, 2**26])) == ["0 B", "1023 B", "1.5 KiB", "64 MiB"]
    times = [0.12, 1250, 86_400e6]
    assert list(map(format_time, times)) == ["120 ns", "1.25 ms", "86,400 s"]

"""Small damage to good input, with a bias towards what parsers get wrong."""

import gzip
import random
import re
from collections.abc import Sequence

_TOKEN = re.compile(rb'"[^"\n]*"|[\w.:+-]+')
_AWKWARD = [
    *(b"", b"0", b"-1", b"-0.0", b"1e-400", b"1e400", b"1e999999999", b"9" * 5000, b"1_0", b"1.2K"),
    *(b"NaN", b"Infinity", b"null", b"true", b"[]", b"{}", b'""', b"[" * 5000, b'{"a":' * 5000),
    *(b"0001-01-01T00:00:00+23:59", b"9999-12-31 23:59:59-23:59", b"2024-02-30", b"13/13/13"),
    *(b'"0001-01-01T00:00:00+23:59"', b'"9999-12-31T23:59:59-23:59"', b'"\\ud800"', b'"\\u0000"'),
    *(b'"', b",", b";", b"\t", b"\n", b"\r", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", "²٣".encode()),
    *(b"<think>", b"</think>", b"```", b" " * 50_000, b"a" * 50_000),
    # As Avro: the largest length and count, a gigabyte, an endless integer, NaN and infinity.
    *(
        b"\xfe" + b"\xff" * 8 + b"\x01",
        b"\xff" * 9 + b"\x01",
        b"\x80\x80\x80\x80\x08",
        b"\x80" * 64,
    ),
    *(b"\0" * 6 + b"\xf8\x7f", b"\0" * 6 + b"\xf0\x7f"),
]


def mutated(rng: random.Random, samples: Sequence[bytes]) -> bytes:
    data = rng.choice(samples)
    if data.startswith(b"\x1f\x8b") and rng.random() < 0.5:
        # Damage inside the archive, which its checksum would otherwise always catch first.
        return gzip.compress(mutated(rng, [gzip.decompress(data)]), mtime=0)
    for _ in range(rng.choice([1, 1, 2, 4])):
        data = _damaged(rng, data, rng.choice(samples))
    return data


def _damaged(rng: random.Random, data: bytes, other: bytes) -> bytes:
    start = rng.randint(0, len(data))
    end = start + rng.choice([0, 1, 1, 2, 8, 40])
    match rng.randrange(8):
        case 0 | 1:
            end, patch = start + 1, rng.randbytes(1)
        case 2:
            patch = rng.choice(_AWKWARD)
        case 3:
            patch = data[start:end] * rng.choice([0, 2, 300])
        case 4:
            end, patch = len(data), rng.choice([b"", other[rng.randint(0, len(other)) :]])
        case _:
            start, end = rng.choice([m.span() for m in _TOKEN.finditer(data)] or [(start, end)])
            patch = rng.choice(rng.choice([_AWKWARD, _TOKEN.findall(other) or _AWKWARD]))
    return data[:start] + patch + data[end:]

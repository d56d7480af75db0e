"""A mark is a short fingerprint of how a result differs from the right one. A handout keeps one for each mistake."""

import math
import zlib

from grader.drivers.compare import differences
from grader.drivers.plain import Plain, numbers_in

# A checksum of whatever differs other than by a number, a weighted sum of the differences, and how many there are.
Mark = tuple[int, float, int] | None


def mark_of(expected: Plain, got: Plain, tolerance: float) -> Mark:
    checksum, total, count = 0, 0.0, 0
    for path, due, seen in differences(expected, got, tolerance):
        place = zlib.crc32(repr([key for key in path if key != 0]).encode())
        numbers = numbers_in(seen)
        if isinstance(due, int | float) and isinstance(seen, int | float) and math.isfinite(seen):
            numbers = [seen - due]
        elif not all(map(math.isfinite, numbers)):
            checksum, numbers = checksum ^ place, []
        else:
            checksum ^= place + len(numbers) + (zlib.crc32(seen.encode()) if isinstance(seen, str) else 0)
        total += sum((1 + (place + 379 * n) % 1000 / 1000) * number for n, number in enumerate(numbers))
        count += max(len(numbers), 1)
    return (checksum, float(f"{max(-1e300, min(total, 1e300)):.8g}"), count) if count else None


def is_same(one: Mark, other: Mark, tolerance: float) -> bool:
    if one is None or other is None:
        return (one is None and other is None) or all(
            not mark or (not mark[0] and abs(mark[1]) < 4 * tolerance) for mark in (one, other)
        )
    return one[0] == other[0] and abs(one[1] - other[1]) <= 2 * tolerance * math.sqrt(one[2]) + 1e-5 * abs(one[1])

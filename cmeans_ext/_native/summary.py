"""What an engine finds when it first looks at its rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cmeans_ext._types import Floats


class Summary(NamedTuple):
    """Weighted facts of each column; ``least`` exceeds ``most`` in one with no value."""

    weight: Floats
    mean: Floats
    variance: Floats
    least: Floats
    most: Floats
    radius: float
    has_holes: bool


class OutOfRange(ValueError):
    """The rows' squares would overflow or vanish. The argument is their largest magnitude."""


class NothingCounts(ValueError):
    """Every row is blank or weighs nothing."""

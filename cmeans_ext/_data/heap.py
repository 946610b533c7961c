"""Keeping freed memory at hand between batches."""

from __future__ import annotations

from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """Spare a run of short jobs the page faults that would be a third of their time.

    glibc hands freed memory back to the system once that passes twice the largest block that the
    process has yet freed (see the dynamic threshold in mallopt(3)). This frees one such block, of
    which no page is touched. Other allocators take no notice.
    """
    np.empty(16 << 20, np.uint8)

"""Run a stage over all genes, a cache-sized block of them at a time."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from rnaseq_teach.arrays import FloatArray, Progress, blocks, in_threads, silent

BLOCK_CELLS = 2**17


def over_genes(
    stage: Callable[[slice], tuple[Any, ...]],
    n_genes: int,
    x: FloatArray,
    progress: Progress = silent,
    name: str = "",
) -> list[Any]:
    """Call ``stage`` on consecutive slices of the genes, and join each of its results."""
    cells = n_genes * (len(x) + x.shape[1] ** 2 / 4)
    n_blocks = 2 * ceil(
        cells / BLOCK_CELLS / 2
    )  # an even number of equal blocks keeps two cores busy
    jobs = blocks(n_genes, ceil(n_genes / n_blocks))
    return [
        np.concatenate(parts)
        for parts in zip(*in_threads(stage, jobs, progress, name), strict=True)
    ]

"""Run a stage over all genes, a cache-sized block of them at a time."""

from collections.abc import Callable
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
    cells_per_gene = len(x) + x.shape[1] ** 2
    jobs = blocks(n_genes, max(BLOCK_CELLS // cells_per_gene, 16))
    return [
        np.concatenate(parts)
        for parts in zip(*in_threads(stage, jobs, progress, name), strict=True)
    ]

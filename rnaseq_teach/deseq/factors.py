"""The factors that the model divides counts by: one for each sample, or for each count."""

import numpy as np
import pandas as pd

from rnaseq_teach import normalization
from rnaseq_teach.arrays import FloatArray, unit_geometric_mean
from rnaseq_teach.errors import InputError
from rnaseq_teach.validation import align_positive


def choose_factors(
    counts: pd.DataFrame,
    given: "str | pd.Series[float] | pd.DataFrame | None",
    lengths: pd.DataFrame | None,
) -> tuple[FloatArray, str]:
    """Return a factor for each count, and the name of the method behind them."""
    if given is not None and not isinstance(given, str):
        if lengths is not None:
            raise InputError("Give either your own size factors or lengths, not both.")
        return align_positive(given, counts, "size factors", by="samples"), "given"

    some_gene_has_no_zero = (counts.to_numpy() > 0).all(axis=1).any()
    method = given or ("median_of_ratios" if some_gene_has_no_zero else "poscounts")
    if lengths is None:
        depths = normalization.size_factors(counts, method).to_numpy()
        return np.broadcast_to(depths, counts.shape), method

    # Only a gene's changes of length between samples matter, as with tximport and DESeq2.
    relative = unit_geometric_mean(align_positive(lengths, counts, "lengths", by="genes"))
    depths = normalization.size_factors(counts.div(relative), method).to_numpy()
    return unit_geometric_mean(relative * depths), f"{method} with lengths"

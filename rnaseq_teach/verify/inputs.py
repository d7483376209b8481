"""Generated inputs, which Hypothesis can shrink to the simplest that shows a fault."""

from typing import Any

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rnaseq_teach.arrays import FloatArray
from rnaseq_teach.pathways import Pathway


def whole_array(shape: Any, low: int, high: int) -> st.SearchStrategy[Any]:
    """Generate arrays of floats that hold whole numbers, which are easy to check by hand."""
    return arrays(float, shape, elements=st.integers(low, high), fill=st.nothing())


def pathway_of(signs: FloatArray) -> Pathway:
    """Read ``signs[i, j]`` as the edge from gene j to gene i."""
    return Pathway([(j, i, signs[i, j]) for i, j in np.argwhere(signs)], members=range(len(signs)))


@st.composite
def signed_graphs(draw: st.DrawFn) -> dict[str, Any]:
    """Generate the ``signs`` of a pathway whose system can be solved, and a ``change`` per gene."""
    n = draw(st.integers(2, 5))
    signs = draw(whole_array((n, n), -1, 1)) * (1 - np.eye(n)) + 0.0
    assume(pathway_of(signs).influence() is not None)
    return {"signs": signs, "change": draw(whole_array(n, -3, 3))}

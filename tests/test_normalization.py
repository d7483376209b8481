import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import rnaseq_teach as rt

tables = arrays(
    int, st.tuples(st.integers(1, 12), st.integers(2, 5)), elements=st.integers(1, 1000)
).map(pd.DataFrame)


@given(tables, st.integers(2, 50))
def test_ratios_of_size_factors_scale_with_depth(counts, depth):
    before = rt.size_factors(counts)
    after = rt.size_factors(counts.mul([depth] + [1] * (counts.shape[1] - 1)))
    np.testing.assert_allclose(after[0] / after[1:], depth * before[0] / before[1:])


def test_an_even_number_of_genes_takes_the_median_of_logs():
    assert rt.size_factors(pd.DataFrame([[1, 1], [1, 16]])).tolist() == pytest.approx([0.5, 2])

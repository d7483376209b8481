import numpy as np
import pytest
from scipy import optimize, stats

import rnaseq_teach as rt
from rnaseq_teach.verify import CHECKS
from tests.pathways.oracles import exact_score


def median_of_ratios(counts):
    logs = np.log(counts[(counts > 0).all(axis=1)].to_numpy())
    return np.exp(np.median(logs.T - logs.mean(axis=1), axis=1))


def glm(counts, depths, x, alpha):
    def score(beta):
        mu = depths * 2 ** (x @ beta)
        return (counts - mu) / (1 + alpha * mu) @ x

    start = np.linalg.lstsq(x, np.log2(counts / depths))[0]
    return optimize.root(score, start + 0.1).x  # from a start of 1e-16, its differences vanish


def genewise(counts, mu, x):
    def loss(a):
        information = x.T @ np.diag(1 / (1 / mu + a)) @ x
        return (
            np.log(np.linalg.det(information)) / 2
            - stats.nbinom.logpmf(counts, 1 / a, 1 / (1 + a * mu)).sum()
        )

    return optimize.minimize_scalar(loss, bounds=(1e-3, 10)).x


INDEPENDENT = {
    "nb_pmf": lambda k, mean, alpha: stats.nbinom.pmf(k, 1 / alpha, 1 / (1 + alpha * mean)),
    "size_factors": median_of_ratios,
    "tpm": lambda counts, lengths: list(1e6 * (counts / lengths) / (counts / lengths).sum()),
    "glm": glm,
    "genewise_dispersion": genewise,
    "benjamini_hochberg": stats.false_discovery_control,
    "enrichment_score": lambda scores, genes: exact_score(
        list(scores), np.flatnonzero(scores.index.isin(genes))
    ),
    "t": lambda x, phenotype: (
        stats.ttest_ind(
            x[:, phenotype == 1], x[:, phenotype == 0], axis=1, equal_var=False
        ).statistic
    ),
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_implementations_pass(name):
    assert rt.verify.function(name, INDEPENDENT[name])


@pytest.mark.parametrize(
    "name", [name for name in CHECKS if name not in ("rpkm", "size_factors")]
)  # aliases
def test_the_reference_keeps_its_laws_and_each_mistake_earns_its_hint(name):
    assert rt.verify.function(name, CHECKS[name].reference)
    assert not rt.verify.function(name, lambda *_: 0.5)
    for hint, mistake in CHECKS[name].mistakes.items():
        assert hint in rt.verify.function(name, mistake).message


def test_the_failing_input_is_the_smallest():
    verdict = rt.verify.function("sampled_pvalue", lambda b, n: (b + 1) / (n + 1) if b < 4 else 1)
    assert verdict.failing_input == {"n_extreme": 4, "n_draws": 9}
    assert "Hint" not in verdict.message


def test_exceptions_and_broken_laws_are_told():
    assert "raised ZeroDivisionError" in rt.verify.function("tpm", lambda *_: 1 / 0).message
    assert "TPM sums to a million" in rt.verify.function("tpm", lambda k, n: k / n).message


def test_an_unknown_method_lists_the_known_ones():
    with pytest.raises(rt.InputError, match="total_accumulation"):
        rt.verify.function("tmp", print)

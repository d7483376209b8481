r"""Design matrices and contrasts: :math:`\log_2 q = X\beta`. See lesson 06."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from scipy.linalg import null_space

from rnaseq_teach.arrays import BoolArray, FloatArray, IntArray
from rnaseq_teach.errors import InputError, quote
from rnaseq_teach.validation import as_numbers, spelling_variants

ContrastLike: TypeAlias = str | Sequence[Any] | Mapping[str, float] | FloatArray | pd.Series
"""``(factor, numerator, denominator)``, a coefficient's name, or a weight for each coefficient."""


@dataclass(frozen=True, eq=False)
class Contrast:
    r"""A comparison, :math:`c^\top\beta`."""

    vector: FloatArray
    description: str
    compared: BoolArray | None = None
    """The samples on its two sides, where the caller named two sides."""


@dataclass(frozen=True, eq=False)
class Design:
    """A formula applied to a sample sheet. Make one with :func:`make_design`."""

    formula: str
    samples: pd.DataFrame = field(repr=False)
    """The sample sheet's columns that the formula uses."""
    matrix: pd.DataFrame = field(repr=False)
    """Samples in rows, coefficients in columns."""
    terms: tuple[tuple[str, ...], ...]
    """The sheet's columns behind each term. A main effect has one, an interaction more."""
    factors: tuple[str, ...]
    """The columns that are read as categories."""
    spec: Any = field(repr=False)

    @property
    def residual_df(self) -> int:
        """The number of samples less the number of coefficients."""
        return len(self.matrix) - len(self.matrix.columns)

    @property
    def is_two_groups(self) -> bool:
        """Whether the design is one factor with two levels, and nothing else."""
        return len(self.factors) == 1 == self.samples.shape[1] and self.matrix.shape[1] == 2

    @property
    def covariate_columns(self) -> list[str]:
        """The columns of the matrix that come from an amount, such as age."""
        return [
            self.matrix.columns[index]
            for term, indices in self.spec.term_indices.items()
            for index in indices
            if set(_columns_in(self.spec.term_variables[term], self.samples)) - set(self.factors)
        ]

    def contrast(self, contrast: ContrastLike, at: Mapping[str, object] | None = None) -> Contrast:
        """Turn a comparison into a weight for each coefficient.

        Where the factor interacts with another, ``at`` gives the other's level.

        Examples
        --------
        >>> samples = pd.DataFrame({"dose": ["high", "high", "low", "low", "none", "none"]})
        >>> make_design("~ dose", samples).contrast(("dose", "low", "none")).vector
        array([ 0.,  1., -1.])
        """
        if isinstance(contrast, tuple | list) and contrast and isinstance(contrast[0], str):
            if len(contrast) != 3:
                raise InputError("Give the contrast as (factor, numerator, denominator).")
            return self._between_levels(contrast[0], contrast[1], contrast[2], dict(at or {}))
        if at:
            raise InputError("at= goes only with a contrast (factor, numerator, denominator).")
        if isinstance(contrast, str):
            return Contrast(self._by_name({contrast: 1.0}), f"coefficient {contrast}")
        named = isinstance(contrast, Mapping | pd.Series)
        weights: Any = contrast
        vector = self._by_name(dict(weights)) if named else as_numbers(weights, "A contrast")
        if (
            vector.shape != self.matrix.shape[1:]
            or not vector.any()
            or not np.isfinite(vector).all()
        ):
            raise InputError(
                f"A contrast needs a number for each of {quote(self.matrix, 20)}, not all 0."
            )
        used = vector != 0
        parts = [f"{c:+g} {name}" for c, name in zip(vector, self.matrix, strict=True) if c]
        two_sided = vector.min() < 0 < vector.max()
        compared = np.asarray(self.matrix.to_numpy()[:, used].any(axis=1)) if two_sided else None
        return Contrast(vector, " ".join(parts), compared)

    def nested(self, formula: str) -> "Design":
        """Build a smaller design, all of whose fits this one could also make."""
        reduced = make_design(formula, self.samples)
        x, smaller = self.matrix.to_numpy(), reduced.matrix.to_numpy()
        left_over = smaller - x @ np.linalg.lstsq(x, smaller)[0]
        if smaller.shape[1] >= x.shape[1] or np.abs(left_over).max() > 1e-7 * np.abs(smaller).max():
            raise InputError(
                f"The reduced design {formula!r} must be {self.formula!r} with terms left out."
            )
        return reduced

    def without(self, names: Sequence[str]) -> str:
        """Write the formula without the terms that use any of the named columns."""
        kept = [t for t, used in self.spec.term_variables.items() if used and not used & set(names)]
        return "~ " + " + ".join(map(str, kept))

    def sample_weights(self, contrast: Contrast) -> FloatArray:
        """Write a contrast as a weighted sum of the samples' log levels."""
        return np.asarray(contrast.vector @ np.linalg.pinv(self.matrix.to_numpy()))

    def groups_behind(self, contrast: Contrast) -> list[BoolArray]:
        """Find the groups of samples that, if all zero, would send the contrast to infinity.

        A group is a level of a factor, or a combination of levels in an interaction.
        """
        sample_weights = self.sample_weights(contrast)
        groups: list[BoolArray] = []
        for term in self.terms:
            if set(term) <= set(self.factors):
                labels = self.samples.groupby(list(term), observed=True).ngroup().to_numpy()
                groups += [labels == label for label in np.unique(labels)]
        return [group for group in groups if abs(sample_weights[group].sum()) > 1e-8]

    def _by_name(self, weights: dict[str, float]) -> FloatArray:
        if unknown := [name for name in weights if name not in self.matrix]:
            raise InputError(
                f"The design has no coefficient {quote(unknown)}. Use one of "
                f"{quote(self.matrix, 20)}, or give (factor, numerator, denominator)."
            )
        return as_numbers([weights.get(str(name), 0.0) for name in self.matrix], "A contrast")

    def _between_levels(
        self, factor: str, numerator: object, denominator: object, at: dict[str, object]
    ) -> Contrast:
        sides = [self.level(factor, numerator), self.level(factor, denominator)]
        if sides[0] == sides[1]:
            raise InputError(f"The contrast compares {numerator!r} with itself. Name two levels.")
        partners = {name for term in self.terms if factor in term for name in term} - {factor}
        if partners != set(at):
            raise InputError(_at_message(factor, partners, self.samples))
        rows = self.samples.iloc[[0, 0]].reset_index(drop=True).assign(**{factor: sides})
        for name, value in at.items():
            is_factor = name in self.factors
            rows[name] = self.level(name, value) if is_factor else as_numbers([value] * 2, name)  # type: ignore[arg-type]
        categories = self.samples.select_dtypes("category").dtypes.to_dict()
        x = self.spec.get_model_matrix(rows.astype(categories), context={}).to_numpy(dtype=float)
        where = "".join(f", at {name} = {value}" for name, value in at.items())
        compared = self.samples[factor].isin(sides).to_numpy()
        return Contrast(
            x[0] - x[1], f"{factor}: {numerator} against {denominator}{where}", compared
        )

    def level(self, factor: str, level: object) -> Any:
        """Find a level as the sample sheet has it, given its name in any case, or its number."""
        if factor not in self.samples:
            raise InputError(
                f"{factor!r} is not in the design {self.formula!r}, "
                f"which uses {quote(self.samples, 20)}."
            )
        levels = self.samples[factor].unique()
        for known in levels:
            if known == level or str(known) in (str(level), f"{level}.0"):
                return known
        alike = [known for known in levels if str(known).casefold() == str(level).casefold()]
        if len(alike) == 1:
            return alike[0]
        raise InputError(f"{factor!r} has no level {level!r}. Its levels are {quote(levels, 20)}.")


def _at_message(factor: str, partners: set[str], samples: pd.DataFrame) -> str:
    if not partners:
        return f"{factor!r} interacts with nothing, so its effect is one number. Leave out 'at'."
    example = {name: str(samples[name].iloc[0]) for name in sorted(partners)}
    options = " ".join(f"--at {name}={level}" for name, level in example.items())
    return (
        f"The effect of {factor!r} depends on {quote(example)}, with which it interacts. "
        f"Say where to compare, as in at={example} (on the command line, {options})."
    )


def make_design(formula: str, samples: pd.DataFrame) -> Design:
    """Build the design matrix of a formula such as ``"~ cell + dex"``.

    A factor's reference level is its first category: alphabetical, unless the column is a
    ``pandas.Categorical``. A formula may hold Python code, so never take one from a file.

    Examples
    --------
    >>> samples = pd.DataFrame({"drug": ["no", "no", "yes", "yes"]})
    >>> make_design("~ drug", samples).matrix
       Intercept  drug[T.yes]
    0        1.0          0.0
    1        1.0          0.0
    2        1.0          1.0
    3        1.0          1.0
    """
    try:
        parsed = formulaic.Formula(_quote_names(formula, samples))
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise InputError(f"Write the design {formula!r} with nothing before the '~'.")
        used = _used_columns(parsed, samples)
        with np.errstate(all="ignore"):  # a log of 0 is refused below
            matrix = formulaic.model_matrix(parsed, used, na_action="raise", context={})
    except InputError:
        raise
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot use the design {formula!r}: {error}") from None
    spec = matrix.model_spec
    terms = [_columns_in(spec.term_variables[term], used) for term in spec.terms]
    factors = [
        name for f in spec.factor_contrasts for name in _columns_in(spec.factor_variables[f], used)
    ]
    table = pd.DataFrame(matrix.to_numpy(dtype=float), samples.index, list(matrix.columns))
    _check_estimable(table, formula)
    return Design(
        formula, used, table, tuple(filter(None, terms)), tuple(dict.fromkeys(factors)), spec
    )


def design_cells(matrix: FloatArray) -> IntArray:
    """Number the samples so that replicates, which share a row of the matrix, share a number."""
    return np.unique(matrix, axis=0, return_inverse=True)[1].ravel()


def _quote_names(formula: str, samples: pd.DataFrame) -> str:
    """Put backticks around the column names that hold a space, a dot or a hyphen."""
    odd = sorted(
        (str(n) for n in samples if re.fullmatch(r"\w+([ .-]\w+)+", str(n))), key=len, reverse=True
    )
    names = "".join(rf"|\b{re.escape(name)}\b" for name in odd)
    return re.sub(f"`[^`]*`{names}", lambda match: f"`{match[0].strip('`')}`", formula)


def _columns_in(variables: set[str], samples: pd.DataFrame) -> tuple[str, ...]:
    return tuple(str(name) for name in samples if name in variables)


def _used_columns(formula: Any, samples: pd.DataFrame) -> pd.DataFrame:
    """Select the columns that a formula names, refusing those it could misread."""
    parts = [factor for term in formula for factor in term.factors]
    bare = {part.expr for part in parts if part.eval_method.value == "lookup"}
    if unknown := sorted(bare - set(samples)):
        raise InputError(
            f"The sample sheet has no column {quote(unknown)}. It has {quote(samples, 20)}. "
            "Put a name with unusual characters in backticks."
        )
    words = " ".join(part.expr for part in parts if part.expr not in bare)
    named = [name for name in samples if name in bare or str(name) in words]
    used = samples[[name for name in named if name in formula.required_variables | bare]].copy()
    for name in used.columns:
        used[name] = _checked_column(used[name], name, is_bare=name in bare)
    return used


def _checked_column(column: "pd.Series[Any]", name: str, is_bare: bool) -> "pd.Series[Any]":
    if column.isna().any():
        raise InputError(
            f"{name!r} is missing for sample {quote(column.index[column.isna()])}. "
            "Fill it in, or remove the sample from the counts."
        )
    if column.nunique() < 2:
        raise InputError(f"{name!r} is the same in every sample. Leave it out of the design.")
    if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
        if not isinstance(column.dtype, pd.CategoricalDtype):
            _check_labels(column, name, is_bare)
        return column.astype("category").cat.remove_unused_categories()
    if is_bare and (column % 1 == 0).all() and 3 <= column.nunique() < len(column):
        written = name if name.isidentifier() else f"`{name}`"
        raise InputError(
            f"{name!r} holds whole numbers, which may be labels or amounts. "
            f"Write C({written}) for labels, or I({written}) for an amount with a linear effect."
        )
    return column


def _check_labels(column: "pd.Series[Any]", name: str, is_bare: bool) -> None:
    if variants := spelling_variants(column):
        raise InputError(
            f"{name!r} has the levels {quote(variants[0])}, which differ only in case or spacing. "
            "Spell them alike if they are one level, or give them clearly different names."
        )
    levels = [str(level) for level in column.unique()]
    numbers = [level for level in levels if re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?", level)]
    if is_bare and len(numbers) >= max(3, 0.7 * len(levels)):
        unread = [level for level in levels if level not in numbers] or numbers
        raise InputError(
            f"{name!r} looks like an amount but is stored as text, as in {quote(unread, 2)}. "
            f"Make every value a plain number, or write C({name}) if they are labels."
        )


def _check_estimable(matrix: pd.DataFrame, formula: str) -> None:
    x = matrix.to_numpy()
    if not x.size or not np.isfinite(x).all():
        raise InputError(f"The design {formula!r} gives no finite matrix. Check its terms.")
    dependent = null_space(x / np.maximum(np.linalg.norm(x, axis=0), 1e-300), rcond=1e-7)
    if dependent.size:
        involved = matrix.columns[np.abs(dependent).max(axis=1) > 1e-6]
        raise InputError(
            f"The design {formula!r} is confounded (not of full rank): the samples cannot tell "
            f"{quote(involved, 10)} apart. If a term only repeats others, remove it. If a batch "
            "coincides with the treatment, no analysis can separate them."
        )

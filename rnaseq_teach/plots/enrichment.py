"""Figures of gene set tests."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from rnaseq_teach.pathways.running_sum import pick_extreme
from rnaseq_teach.plots.style import BLUE, GREEN, GREY, RED, axes, literal


def running_sum(walk: pd.DataFrame, title: str = "", *, ax: Axes | None = None) -> Axes:
    """Draw a :func:`~rnaseq_teach.pathways.walk` above the members' rug and the ranking."""
    ax = axes(ax, (6.4, 4.2))
    ranks, path = _path(walk, "running_sum")
    score = float(pick_extreme(path.max(), path.min(), "two-sided"))
    peak = ranks[np.argmin(np.abs(path - score))]
    ax.plot(ranks, path, color=GREEN)
    ax.plot([peak, peak], [0, score], ":", color="black", label=f"ES = {score:.3f}")
    ax.axhline(0, color="black", linewidth=0.8)
    ax.legend(loc="best", bbox_to_anchor=(0, 0.36, 1, 0.64))

    # The walk takes the upper part of the axes, the rug a strip, and the ranking the rest.
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(high - (high - low) / 0.64, high)
    ax.spines["left"].set_bounds(low, high)
    ax.set_ylabel("running sum", y=0.68)
    ax.set(xlabel="rank (ticks mark the set's members)", title=literal(title, 80))
    members, strip = np.flatnonzero(walk["member"]) + 1, ax.get_xaxis_transform()
    ax.vlines(members, 0.27, 0.34, transform=strip, color="black", linewidth=0.5)
    below = ax.inset_axes((0, 0, 1, 0.24), xlim=ax.get_xlim(), xticks=[], ylabel="score")
    below.fill_between(
        np.arange(1, len(walk) + 1), walk["score"].to_numpy(), step="mid", color=GREY
    )
    return ax


def cumulative_distributions(walk: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the two cumulative distributions whose gap is the walk, and mark the widest gap."""
    ax = axes(ax)
    (ranks, hits), (_, misses) = _path(walk, "hits"), _path(walk, "misses")
    widest = np.argmax(np.abs(hits - misses))
    ax.plot(ranks, hits, color=RED, label="members")
    ax.plot(ranks, misses, "--", color=BLUE, label="other genes")
    label = f"widest gap = {hits[widest] - misses[widest]:.3f}"
    ax.plot([ranks[widest]] * 2, [misses[widest], hits[widest]], ":", color="black", label=label)
    ax.set(xlabel="rank", ylabel="share passed so far")
    ax.legend()
    return ax


def null_histogram(
    null: ArrayLike, observed: float, label: str = "enrichment score", *, ax: Axes | None = None
) -> Axes:
    """Draw the scores under the null hypothesis, and the observed one among them."""
    ax = axes(ax)
    ax.hist(np.asarray(null), bins=60, color=GREY, label="null")
    ax.axvline(observed, color=RED, label=f"observed: {observed:.3g}")
    ax.set(xlabel=label, ylabel="random draws")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


def dot_plot(
    table: pd.DataFrame, *, top: int = 12, alpha: float = 0.05, ax: Axes | None = None
) -> Axes:
    """Plot the effect of the first sets of an ORA, GSEA or SPIA table, filled if significant."""
    shown = table.head(top)
    ax = axes(ax, (8, 1.2 + 0.27 * len(shown)))
    effects = {"NES": "normalized enrichment score", "fold_enrichment": "fold enrichment"}
    effects |= {"tA": "total accumulation", "score": "set score"}
    column = next(name for name in effects if name in table)
    effect, rows = shown[column].to_numpy(), np.arange(len(shown))
    neutral = 1 if column == "fold_enrichment" else 0
    colours = np.where(effect > neutral, RED, BLUE)
    fills = np.where(shown["padj"] < alpha, colours, "white")
    ax.hlines(rows, neutral, np.nan_to_num(effect, nan=neutral), color="lightgrey", zorder=0)
    ax.scatter(
        effect,
        rows,
        s=20 + 150 * shown["size"] / shown["size"].max(),
        c=fills,
        edgecolors=list(colours),
    )
    ax.axvline(neutral, color="black", linewidth=0.8)
    ax.set_yticks(rows, [literal(name, 48) for name in shown.index], size=8)
    ax.set(xlabel=f"{effects[column]}\n(filled: padj < {alpha:g}; larger dot: larger set)")
    ax.set(ylim=(len(shown) - 0.4, -0.6))
    ax.margins(x=0.08)
    return ax


def _path(walk: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the heights from the start, at 0, crossing each block of ties in one line."""
    ends = np.flatnonzero(~walk["score"].duplicated(keep="last"))
    return np.r_[0, ends + 1], np.r_[0, walk[column].to_numpy()[ends]]

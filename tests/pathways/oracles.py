"""Slow, exact versions of the pathway statistics, which share no code with the package."""

from fractions import Fraction


def exact_score(scores, members, weight=1, side="two-sided"):
    """The enrichment score in fractions, trying each distinct score as a cut-off."""
    sizes = {i: abs(Fraction(scores[i])) ** weight for i in members}
    if not any(sizes.values()):
        sizes = dict.fromkeys(members, Fraction(1))
    others = [score for i, score in enumerate(scores) if i not in sizes]
    heights = [
        sum(size for i, size in sizes.items() if scores[i] >= cutoff) / sum(sizes.values())
        - Fraction(sum(bool(score >= cutoff) for score in others), len(others))
        for cutoff in set(scores)
    ]
    high, low = max(heights), min(heights)
    return {
        "up": high,
        "down": low,
        "two-sided": high if high > -low else low if high < -low else 0,
    }[side]


def exact_pvalue(observed, every_score, side):
    """The share of all possible scores, of the same sign if two-sided, that are as extreme."""
    if observed == 0:
        return 1
    compared = [score for score in every_score if side != "two-sided" or score * observed > 0]
    return sum(abs(score) >= abs(observed) - 1e-10 for score in compared) / len(compared)

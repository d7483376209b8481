"""The one exception that bad input raises."""

from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the remedy."""


def quote(names: Iterable[object], limit: int = 5) -> str:
    """List the first few of some names, for a message.

    Examples
    --------
    >>> quote("ABCD", limit=2)
    "'A', 'B' and 2 more"
    """
    texts = [str(name) for name in names]
    shown = ", ".join(
        repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:limit]
    )
    return shown + (f" and {len(texts) - limit:,} more" if len(texts) > limit else "")

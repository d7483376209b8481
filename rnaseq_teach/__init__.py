"""The statistics of RNA-seq, from counts to pathways, written to be read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rnaseq_teach.deseq import deseq2 as deseq2
    from rnaseq_teach.distributions import NegativeBinomial as NegativeBinomial
    from rnaseq_teach.errors import InputError as InputError
    from rnaseq_teach.normalization import size_factors as size_factors
    from rnaseq_teach.pathways import gsea_preranked as gsea_preranked
    from rnaseq_teach.pathways import ora as ora
    from rnaseq_teach.pathways import spia as spia

__version__ = "0.1.0"

# Names load on first use, so that the command line starts at once.
_HOMES = {
    "InputError": "errors",
    "NegativeBinomial": "distributions",
    "deseq2": "deseq",
    "gsea_preranked": "pathways",
    "ora": "pathways",
    "size_factors": "normalization",
    "spia": "pathways",
}
_MODULES = (
    "analysis", "course", "datasets", "deseq", "design", "distributions", "io", "normalization",
    "pathways", "plots", "pvalues", "report", "simulate", "verify",
)  # fmt: skip
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES, "__version__"]

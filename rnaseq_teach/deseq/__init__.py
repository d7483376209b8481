"""The DESeq2 model, with a module for each stage. ``stages`` shows their order."""

from rnaseq_teach.deseq.fit import deseq2
from rnaseq_teach.deseq.model import DESeqFit

__all__ = ["DESeqFit", "deseq2"]

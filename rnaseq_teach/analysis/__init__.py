"""The whole analysis, as ``rnaseq-teach analyze`` runs it."""

from rnaseq_teach.analysis.pipeline import Analysis, analyze

__all__ = ["Analysis", "analyze"]

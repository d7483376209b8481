"""Check someone else's function against the reference."""

from rnaseq_teach.verify.functions import FunctionCheck, Verdict

__all__ = ["FunctionCheck", "Verdict"]

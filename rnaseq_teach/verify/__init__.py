"""Check someone else's function, or their result table, against the reference."""

from rnaseq_teach.verify.catalogue import CHECKS, function
from rnaseq_teach.verify.findings import Findings
from rnaseq_teach.verify.functions import FunctionCheck, Verdict
from rnaseq_teach.verify.tables import table

__all__ = ["CHECKS", "Findings", "FunctionCheck", "Verdict", "function", "table"]

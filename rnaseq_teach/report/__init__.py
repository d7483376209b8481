"""An analysis as files: tables, a report and a record of the run."""

from rnaseq_teach.report.results import FILES, save

__all__ = ["FILES", "save"]

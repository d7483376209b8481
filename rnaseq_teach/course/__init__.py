"""The course: student copies of the lessons, and the marking of their exercises."""

from rnaseq_teach.course.notebook import check, source

__all__ = ["check", "source"]

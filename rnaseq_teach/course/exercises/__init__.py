"""The marking of each lesson's exercises. The questions and solutions are in the lessons."""

import pkgutil
from importlib import import_module

from rnaseq_teach.course.exercise import Exercise


def lessons() -> list[str]:
    """List the lessons that have exercises, such as ``"02"``."""
    return sorted(module.name.removeprefix("lesson_") for module in pkgutil.iter_modules(__path__))


def of_lesson(lesson: str) -> dict[str, Exercise]:
    """Return a lesson's exercises by their numbers, such as ``"02.1"``."""
    if lesson not in lessons():
        return {}
    exercises = import_module(f"{__name__}.lesson_{lesson}").EXERCISES
    return {f"{lesson}.{i}": exercise for i, exercise in enumerate(exercises, start=1)}

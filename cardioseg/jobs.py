"""What is said of every job, wherever it runs."""

from collections.abc import Callable

JOBS = ("valve", "chambers")

Progress = Callable[[str, float], None]
"""Called with the name of the stage that is starting, and the fraction of the job that is done."""


def unwatched(_stage: str, _done: float) -> None:
    """The progress of a job that nobody watches."""

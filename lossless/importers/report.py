"""What an import did."""

from typing import Any

from lossless.display import counted
from lossless.log.rejected import Problem

_LISTED_PROBLEMS = 1000


class ImportReport:
    """`added` and `present` count records; `rejected` counts lines and files with a problem."""

    def __init__(self) -> None:
        self.files = 0
        self.added = 0
        self.present = 0
        self.rejected = 0
        self.skipped = 0
        self.problems: list[Problem] = []
        self.notes: list[str] = []

    def add_problem(self, problem: Problem) -> None:
        self.rejected += 1
        if len(self.problems) < _LISTED_PROBLEMS:
            self.problems.append(problem)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"problems": [problem._asdict() for problem in self.problems]}

    def __str__(self) -> str:
        return (
            f"{self.added:,} added, {self.present:,} already present, {self.rejected:,} rejected, "
            f"{self.skipped:,} skipped, from {counted(self.files, 'file')}"
        )

    def __repr__(self) -> str:
        return f"<ImportReport: {self}>"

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
        self.kept_whole = 0  # messages that yielded no text, and were stored as JSON
        self.withdrawn = 0  # records that were here already, and are now marked so
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        # The ids of records that are held here, and that an imported home has forgotten.
        self.forgotten_there: list[int] = []
        self.redacted_there: list[int] = []
        self._strings_taken_out: set[str] = set()
        self._sources_in_no_project: set[str] = set()

    def add_source_in_no_project(self, source: str) -> None:
        self._sources_in_no_project.add(source)

    def sources_in_no_project(self) -> set[str]:
        """Return the formats from which chats were added that belong to no project."""
        return self._sources_in_no_project

    def add_forgotten_there(self, strings_by_id: dict[int, list[str]]) -> None:
        for record_id, strings in strings_by_id.items():
            (self.redacted_there if strings else self.forgotten_there).append(record_id)
            self._strings_taken_out.update(strings)

    def strings_taken_out(self) -> list[str]:
        """Return what the other home took out of the records in `redacted_there`."""
        return sorted(self._strings_taken_out)

    def add_problem(self, problem: Problem) -> None:
        self.rejected += 1
        if len(self.problems) < _LISTED_PROBLEMS:
            self.problems.append(problem)

    def to_dict(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return shown | {"problems": [problem._asdict() for problem in self.problems]}

    def __str__(self) -> str:
        rare = {"kept whole": self.kept_whole, "marked as withdrawn": self.withdrawn}
        others = "".join(f"{count:,} {what}, " for what, count in rare.items() if count)
        return (
            f"{self.added:,} added, {self.present:,} already present, {self.rejected:,} rejected, "
            f"{self.skipped:,} skipped, {others}from {counted(self.files, 'file')}"
        )

    def __repr__(self) -> str:
        return f"<ImportReport: {self}>"

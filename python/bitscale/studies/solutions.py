"""The distinct groupings that a study found for each data set, and how far they agree."""

from __future__ import annotations

from dataclasses import dataclass

from bitscale.analysis.agreement import Agreement, agreement
from bitscale.arrays import Integers
from bitscale.studies.results import Results


@dataclass(frozen=True)
class Solutions:
    """The successful clusterings of one data set.

    Attributes:
        jobs: Each job with the position of its grouping in `labels`, shortest job first.
        labels: The distinct groupings, shortest first.
        with_shortest: The agreement of each with the first.
    """

    data: str
    jobs: dict[int, int]
    labels: list[Integers]
    with_shortest: list[Agreement]

    @property
    def best(self) -> int:
        """The job with the shortest description."""
        return next(iter(self.jobs))


def by_data(results: Results, kind: str) -> dict[str, list[int]]:
    """The successful jobs of one kind on each input."""
    found: dict[str, list[int]] = {}
    for job in results.jobs(kind):
        if not results.rows[job]["error"]:
            found.setdefault(results.rows[job]["data"], []).append(job)
    return found


def solutions(results: Results) -> list[Solutions]:
    """The solutions for each data set that has any."""
    return [_of(results, *each) for each in by_data(results, "clustering").items()]


def shortest(results: Results) -> list[int]:
    """For each data set, the job with the shortest description."""
    return [_by_length(results, jobs)[0] for jobs in by_data(results, "clustering").values()]


def forms_by_length(results: Results) -> dict[str, list[int]]:
    """For each data set, the best job of each form, shortest first."""
    found = {}
    for data, jobs in by_data(results, "form").items():
        jobs = sorted(jobs, key=lambda job: results.rows[job]["total_bits"])
        best = {results.rows[job]["form"]: job for job in reversed(jobs)}.values()
        found[data] = [job for job in jobs if job in best]
    return found


def _by_length(results: Results, jobs: list[int]) -> list[int]:
    rows = results.rows
    return sorted(jobs, key=lambda job: (rows[job]["total_bits"], not rows[job]["optimal"]))


def _of(results: Results, data: str, jobs: list[int]) -> Solutions:
    seen: dict[str | None, int] = {}
    positions: dict[int, int] = {}
    labels: list[Integers] = []
    for job in _by_length(results, jobs):
        positions[job] = seen.setdefault(results.digest(job), len(seen))
        if len(seen) > len(labels):
            labels.append(results.labels(job))
    return Solutions(data, positions, labels, [agreement(labels[0], each) for each in labels])

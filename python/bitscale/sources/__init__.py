"""The built-in kinds of input.

Each kind has a module with its source and its `Data`. The shapes in which files hold them are
in `layouts`, which alone needs pandas and is imported only when a table is read.
"""

from __future__ import annotations

from typing import Any

from bitscale.plugins import hookimpl
from bitscale.sources.loading import load, read_labels
from bitscale.sources.matrices import Confusion, Correlation, Dissimilarity, Distance, Similarity
from bitscale.sources.points import Points
from bitscale.sources.sorts import SortData, Sorts
from bitscale.sources.summary import Summary, summarize
from bitscale.sources.triplets import TripletJudgements

__all__ = ["SortData", "Summary", "load", "read_labels", "summarize"]


@hookimpl
def bitscale_sources() -> dict[str, Any]:
    return {
        "similarity": Similarity,
        "dissimilarity": Dissimilarity,
        "confusion": Confusion,
        "sorts": Sorts,
        "triplets": TripletJudgements,
        "distance": Distance,
        "correlation": Correlation,
        "points": Points,
    }

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitscale.arrays import Floats, Ranks

def of_points(points: Floats, labels: Ranks, threads: int) -> Floats: ...
def of_pairs(
    squares: NDArray[Any], order: NDArray[np.uintp], sizes: list[float], labels: Ranks, threads: int
) -> Floats: ...
def linkage(labels: Ranks, merges: Floats) -> Floats: ...

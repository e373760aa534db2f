import numpy as np
from numpy.typing import NDArray

def separated(
    piles: NDArray[np.int32], threads: int
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]: ...

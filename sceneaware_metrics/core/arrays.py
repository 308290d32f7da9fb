"""Small helpers for numpy arrays, and the conversion of users' arrays and tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def as_array(values: Any) -> Array:
    """Convert an array or a torch tensor to numpy, without importing torch."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = (values.float() if is_bfloat16(values) else values).numpy()
    return np.asarray(values)


def is_bfloat16(values: Any) -> bool:
    return hasattr(values, "detach") and str(values.dtype).endswith("bfloat16")


def expand_ranges(first: Array, stop: Array) -> tuple[Array, Array]:
    """Return all pairs (i, j) with first[i] <= j < stop[i], as one array of i and one of j."""
    sizes = stop - first
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (stop - sizes.cumsum())[owner]


def invert_selection(selected: Sequence[int], size: int) -> Array:
    """Return the position of each of `size` items among those selected, or -1."""
    position = np.full(size, -1)
    position[np.asarray(selected, np.int64)] = np.arange(len(selected))
    return position


def append_value(array: Array, value: float) -> Array:
    """Append one value, keeping the array's type.

    With `np.append`, the type of the result depends on the version of numpy.
    """
    return np.concatenate([array, np.full(1, value, array.dtype)])

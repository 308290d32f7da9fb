"""Times are rounded once to whole microseconds and compared as integers."""

from typing import Any

import numpy as np

from .arrays import Array, as_array

MICROSECONDS = 1_000_000
MAX_SECONDS = 1e8
HOUR = 3600 * MICROSECONDS


def as_decimal(values: Any) -> Array:
    """Convert to float64, reading a float32 as its shortest decimal: 100.02, not 100.019997."""
    array = as_array(values)
    if array.dtype.kind == "f" and array.dtype.itemsize < 8:
        distinct, index = np.unique(array, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[index].reshape(array.shape)
    return array.astype(np.float64, copy=False)


def to_microseconds(seconds: Any) -> Array:
    return np.asarray(np.rint(as_decimal(seconds) * MICROSECONDS), dtype=np.int64)


def to_seconds(microseconds: Array) -> Array:
    return microseconds / MICROSECONDS


def scale_lengths(lengths: Array, ratio: float) -> Array:
    """Multiply lengths by a ratio, and round them to whole microseconds."""
    return np.asarray(np.rint(lengths * ratio), dtype=np.int64)

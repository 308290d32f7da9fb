"""Short hashes for signatures. They do not depend on the order of rows."""

import hashlib
import json
from typing import Any

import numpy as np

from .annotations import Annotations
from .arrays import Array
from .events import Events
from .names import index_names, path_parts

_FACTOR, _SHIFT = np.array(0x9E3779B97F4A7C15, np.uint64), np.array(29, np.uint64)


def digest(content: Any) -> str:
    """Hash any content that JSON can represent into ten hexadecimal digits."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]


def hash_rows(events: Events) -> Array:
    """Hash each event into one number, and return the numbers sorted."""
    mixed = np.zeros(len(events), np.uint64)
    for column in (events.clip, events.label, events.onset, events.offset):
        mixed += column.astype(np.int64, copy=False).view(np.uint64)
        mixed *= _FACTOR
        mixed ^= mixed >> _SHIFT
    mixed.sort()
    return mixed


def hash_events(events: Events) -> str:
    """Hash a table of events, whatever the order of its rows."""
    return hashlib.sha256(hash_rows(events).astype("<u8").tobytes()).hexdigest()


def hash_annotations(table: Annotations) -> str:
    """Hash annotations, ignoring the order of rows and the folders and extensions of clip names."""
    stems = [path_parts(clip)[-1:] for clip in table.clips]
    clips, labels = sorted(set(map(str, stems))), sorted(set(table.labels))
    rows = index_names(map(str, stems), clips), index_names(table.labels, labels)
    return digest([labels, hash_events(table.events.renumber(*rows))])

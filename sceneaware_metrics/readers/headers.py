"""What a column means, from its name."""

import re
from functools import lru_cache

# Per role, the usual name and then its synonyms, in lower case and without punctuation or unit.
SYNONYMS = {
    "filename": "filename path filepath file beginpath beginfile audiofilename audiofile audiopath "
    "audio audioid wav wavfile fname clip clipname clipid recording segmentid",
    "scene_label": "scenelabel scene acousticscene scenename",
    "onset": "onset eventonset eventstarttime start starttime begin begintime onsettime eventstart",
    "offset": "offset eventoffset eventendtime end endtime stop stoptime offsettime eventend",
    "event_label": "eventlabel label class event eventclass classname classlabel soundevent "
    "eventname category annotation species speciescode commonname scientificname",
    "confidence": "confidence probability prob conf score",
    "duration": "duration clipduration audioduration",
    "group": "group",
    "file_offset": "fileoffset",
    "threshold": "threshold",
    "tp": "tp tps",
    "fp": "fp fps",
    "fn": "fn fns",
}
ROLES = {name: role for role, names in SYNONYMS.items() for name in names.split()}
_UNIT = re.compile(r"[\W_]+(in[\W_]+)?(s|secs?|seconds)[\W_]*$")


@lru_cache(maxsize=8192)
def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", _UNIT.sub("", name[:200].lower()))


def role_of(name: str) -> str | None:
    return ROLES.get(simplified(name))


def is_index(name: str) -> bool:
    """Whether this is how pandas or R name a column of row numbers."""
    return re.fullmatch(r"|index|Unnamed: \d+", name) is not None

"""Scaper's JAMS files."""

from ..errors import InputError
from .table import Origin, Table
from .text import parse_json


def jams_table(text: str, source: str) -> Table:
    """The foreground events. The outer time and duration are those after time stretching."""
    content = parse_json(text, source)
    try:
        (annotation,) = (a for a in content["annotations"] if a["namespace"] == "scaper")
        events = [item for item in annotation["data"] if item["value"]["role"] != "background"]
        columns = [
            [float(event["time"]) for event in events],
            [float(event["time"]) + float(event["duration"]) for event in events],
            [event["value"]["label"] for event in events],
        ]
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(
            f"{source} is JSON but not a Scaper JAMS file: that has one annotation in the "
            "namespace 'scaper', whose data each have a time, a duration, and a value with a "
            "label and a role. Give other events as a table."
        ) from None
    return Table(Origin(source), ["onset", "offset", "event_label"], columns)

"""A drop-in replacement for sed_eval, which does not need to be installed."""

from .. import create_module, explain_missing_names
from . import classification, event_lists, sound_event

__all__ = ["audio_tag", "io", "scene", "sound_event", "util"]

_LIST_HELPERS = (
    event_lists.filter_event_list,
    event_lists.max_event_offset,
    event_lists.unique_event_labels,
    event_lists.unique_files,
)

audio_tag = create_module("sed_eval.audio_tag", classification.AudioTaggingMetrics)
io = create_module("sed_eval.io", event_lists.load_event_list, event_lists.load_scene_list)
scene = create_module("sed_eval.scene", classification.SceneClassificationMetrics)
util = create_module(
    "sed_eval.util",
    *_LIST_HELPERS,
    event_lists.EventList,
    event_lists.event_list_to_event_roll,
    event_lists.unique_scene_labels,
    create_module("sed_eval.util.event_list", *_LIST_HELPERS),
    create_module("sed_eval.util.event_roll", event_lists.event_list_to_event_roll),
)
# sed_eval's tutorial uses `sed_eval.sound_event.util`.
vars(sound_event)["util"] = util

explain_missing_names(__name__)

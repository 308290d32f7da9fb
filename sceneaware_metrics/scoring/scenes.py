"""TEMPORARY: use core.clips."""

import re
from collections.abc import Sequence

from ..core.clips import Clips
from ..core.names import Vocabulary, normalize_name
from ..errors import InputError, SettingError, counted, listed, option, quoted


def scenes_of(
    clips: Sequence[str],
    claims: Sequence[tuple[str, str]],
    table: Clips,
    pattern: str | None,
    source: str,
) -> list[str]:
    """One scene per clip, or none if no clip has any. Only some, or two for one, is an error."""
    found = claimed_scenes(clips, claims, table, pattern, source)
    if not found and pattern is None:
        return []
    if missing := [clip for clip in clips if clip not in found]:
        raise InputError(
            f"{source}: there is no scene for {counted(len(missing), 'clip')}: "
            f"{listed(missing)}. {how_to_give_scenes()}"
        )
    return [found[clip] for clip in clips]


def claimed_scenes(
    clips: Sequence[str],
    claims: Sequence[tuple[str, str]],
    table: Clips,
    pattern: str | None,
    source: str,
) -> dict[str, str]:
    """By the annotations' own `claims`, a table that is spelled as the clips, and the pattern."""
    scored = set(clips) if table.scenes else ()
    claims = [*claims, *(claim for claim in table.scenes if claim[0] in scored)]
    if pattern is not None:
        claims += [(clip, scene) for clip in clips if (scene := _search(pattern, clip))]
    found: dict[str, str] = {}
    for clip, scene in claims:
        if (other := found.setdefault(clip, scene)) != scene:
            if normalize_name(other) != normalize_name(scene):
                raise InputError(
                    f"{source}: the clip {quoted(clip)} has two scenes, "
                    f"{listed(sorted([other, scene]))}. Give each clip one."
                )
            found[clip] = min(other, scene)
    return found


def required(scenes: list[str], source: str) -> list[str]:
    if not scenes:
        raise InputError(f"{source}: the clips have no scenes. {how_to_give_scenes()}")
    return scenes


def how_to_give_scenes() -> str:
    return (
        f"Give scenes in a scene_label column, in a table for {option('clips')}, or with a "
        f"{option('scene_pattern')} that matches the file names."
    )


def known_scenes(scenes: list[str], known: Vocabulary, source: str, target: str) -> list[str]:
    """The scenes as `target` spells them."""
    spelled = {scene: known.find(scene, source) for scene in sorted(set(scenes))}
    if unknown := [scene for scene, found in spelled.items() if found is None]:
        raise InputError(
            f"{source} has {counted(len(unknown), 'scene')} that {target} lacks: "
            f"{listed(unknown)}. {known.suggestion(unknown[0])}"
        )
    return [spelled[scene] or scene for scene in scenes]


def check_pattern(pattern: str | None) -> None:
    try:
        groups = 1 if pattern is None else re.compile(pattern).groups
    except re.error as error:
        raise SettingError(f"The scene pattern is no regular expression: {error}.") from None
    if groups != 1:
        raise SettingError(
            "The scene pattern needs one group in brackets around the scene, as in '^([a-z]+)'."
        )


def _search(pattern: str, clip: str) -> str | None:
    path = clip.replace("\\", "/")
    match = re.search(pattern, path.rpartition("/")[2]) or re.search(pattern, path)
    return match[1] if match else None

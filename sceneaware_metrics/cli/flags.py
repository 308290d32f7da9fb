"""The flags of the commands, most of which are made from the library's table of options."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from ..readers import find_incidence
from ..results import FORMATS
from ..scoring.options import Topic
from ..scoring.postprocessing import parse_threshold_rule
from ..scoring.rules import OPTIONS, PER_CLIP


class Command(click.Command):
    """A command that lists its flags under headings, and refuses a flag that is given twice.

    `ctx.meta["order"]` has the flags' names in the order given, which click does not keep.
    """

    def __init__(
        self, name: str, groups: Mapping[str, Sequence[click.Option]], **more: Any
    ) -> None:
        more["params"] = [*more["params"], *(flag for group in groups.values() for flag in group)]
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 80}
        super().__init__(name, settings, **more)
        self._groups = groups

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        order = self.make_parser(ctx).parse_args(list(args))[2]
        ctx.meta["order"] = [flag.name for flag in order]
        for flag in order:
            if not flag.multiple and order.count(flag) > 1:
                raise click.UsageError(f"{flag.opts[0]} is given twice. Give it once.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        grouped = {id(flag) for group in self._groups.values() for flag in group}
        others = [flag for flag in self.get_params(ctx) if id(flag) not in grouped]
        for title, group in {**self._groups, "Other": others}.items():
            with formatter.section(title):
                rows = (flag.get_help_record(ctx) for flag in group)
                formatter.write_dl([row for row in rows if row], col_max=28)


def make_flag(names: str, metavar: str, help: str, **more: Any) -> click.Option:
    """Make a flag that only the commands have."""
    return click.Option(names.split(), metavar=metavar, help=help, **more)


def make_flags(*keywords: str) -> list[click.Option]:
    """Make the flags for these options of the library."""
    flags = []
    for keyword in keywords:
        option = OPTIONS[keyword]
        details: dict[str, Any] = {"metavar": option.metavar}
        if option.types == (bool,):
            details = {"is_flag": True, "default": None}
        elif option.types[0] in (int, float):
            details["type"] = option.types[0]
        elif option.types[0] == list[int]:
            details["callback"] = _parse_whole_numbers
        elif float in option.types:
            details["callback"] = _parse_number_or_text
        else:
            details["multiple"] = list[str] in option.types or list[Path] in option.types
        flags.append(click.Option(["--" + keyword.replace("_", "-")], help=option.help, **details))
    return flags


def make_groups(*topics: Topic, without: Sequence[str] = ()) -> dict[str, list[click.Option]]:
    """Make the flags for all options of these topics, under their headings."""
    return {
        topic.value: make_flags(
            *(name for name in OPTIONS if OPTIONS[name].topic is topic and name not in without)
        )
        for topic in topics
    }


def keep_given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the flags that were not given."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def list_input_files(options: Mapping[str, Any]) -> Iterator[Any]:
    """Yield the files that these options may name, which no output may replace."""
    for keyword, given in options.items():
        for value in given if isinstance(given, tuple) else [given]:
            if keyword == "incidence":
                yield value != PER_CLIP and find_incidence(value)
            elif OPTIONS[keyword].names_files and isinstance(value, str):
                yield ("classes" not in keyword or "." in value) and value


def _parse_number_or_text(_: click.Context, flag: click.Parameter, text: str | None) -> Any:
    try:
        return text if text is None or Path(text).is_file() else float(text)
    except ValueError:
        if flag.name == "threshold" and not (
            parse_threshold_rule(text) or Path(f"{text}").exists()
        ):
            message = f"{text!r} is not a number, best, best-hm, precision:P or a file."
            raise click.BadParameter(message) from None
        return text


def _parse_whole_numbers(_: click.Context, flag: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else [int(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("Write whole numbers with commas, as in 1,7,21.") from None


REF = make_flag(
    "--ref", "PATH", "The reference (ground truth): a table of events, or a folder of tables."
)
FORMAT = make_flag(
    "--format", "FORMAT", f"One of {', '.join(FORMATS)}.", type=click.Choice(FORMATS)
)
OUTPUT = make_flag(
    "--output -o",
    "FILE",
    "Write the result to this file. Its extension selects the format.",
    callback=lambda _context, _flag, name: None if name == "-" else name,
)
SCORING_GROUPS = make_groups(Topic.MATCHING, Topic.SCOPE, Topic.READING)

"""Puts the help, and Typer's own words, into the terminal's language."""

import re
from collections.abc import Callable
from typing import Any

from foldwise.cli.language import translated

_TYPERS_WORDS = (
    "ARGUMENTS_PANEL_TITLE",
    "OPTIONS_PANEL_TITLE",
    "COMMANDS_PANEL_TITLE",
    "REQUIRED_LONG_STRING",
)


def translate_help(program: Any) -> Callable[[], None]:
    """The command objects are made afresh for each run. The result restores Typer's own words."""
    from typer import rich_utils

    english = {name: getattr(rich_utils, name) for name in _TYPERS_WORDS}
    vars(rich_utils).update({name: translated(words) for name, words in english.items()})
    for command in (program, *program.commands.values()):
        _translate(command)
    return lambda: vars(rich_utils).update(english)


def _translate(command: Any) -> None:
    usage, help_option = command.get_usage, command.get_help_option

    def in_language(described: Any) -> Any:
        for name in ("help", "rich_help_panel"):
            if isinstance(words := getattr(described, name, None), str):
                # Rich wraps only at spaces, and cuts off what does not fit.
                setattr(described, name, re.sub("(?<=[、，；：。])(?! |$)", " ", translated(words)))
        return described

    for each in (command, *command.params):
        in_language(each)
    command.get_usage = lambda context: usage(context).replace("Usage: ", translated("Usage:"), 1)
    command.get_help_option = lambda context: in_language(help_option(context))

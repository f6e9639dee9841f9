"""The language of what the command prints.

It is that of --lang. Without the flag a pipe gets English, and a terminal gets the model's language
or else the system's.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from foldwise.messages import LANGUAGES, Language, system_language, text


@dataclass
class _Known:
    flag: Language | None = None
    model: Language | None = None


known = _Known()


def read_flag(arguments: Sequence[str]) -> None:
    """Before they are parsed, so that it holds for help and for a mistake in the call."""
    known.flag = known.model = None
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        for lang in LANGUAGES:
            if (word, following) == ("--lang", lang) or word == f"--lang={lang}":
                known.flag = lang


def language(stream: TextIO | None = None) -> Language:
    """For standard output, or for this stream."""
    if known.flag is not None:
        return known.flag
    stream = stream or sys.stdout  # Without a console, there is none.
    return (known.model or system_language()) if stream and stream.isatty() else "en"


def say(entry: str, /, **values: Any) -> str:
    """An entry of `screen.toml`, or of the section that it names, for standard output."""
    return text(entry if "." in entry else f"screen.{entry}", language(), **values)


def translated(words: str, stream: TextIO | None = None) -> str:
    """English from elsewhere in the program."""
    if (lang := language(stream)) == "en":
        return words
    from foldwise.messages.phrases import translate

    return translate(words, lang)

"""Writes to the terminal. Control characters and markup in users' text have no effect."""

import json
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from foldwise.cli.language import language, say, translated
from foldwise.core.findings import Finding
from foldwise.core.terminal import terminal_text
from foldwise.errors import InputError
from foldwise.messages import Language, text
from foldwise.table.raw import Reading

if TYPE_CHECKING:
    from rich.console import Console

_UNWRAPPED = 10_000
_SEVERITY_STYLES = {"serious": "bold red", "warning": "yellow", "info": "dim"}
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


@cache
def _console() -> "Console":
    from rich.console import Console

    # In a file or a pipe a sentence stays on one line, where grep can find it.
    width = None if sys.stdout.isatty() else _UNWRAPPED
    return Console(markup=False, emoji=False, highlight=False, width=width)


def show(line: str = "", style: str = "") -> None:
    _console().print(terminal_text(line), style=style)


def show_heading(title: str) -> None:
    show()
    show(title, "bold")


def show_rows(
    rows: Iterable[Sequence[str]], right: Sequence[int] = (), header: Sequence[str] = ()
) -> None:
    """An indented table. The columns in `right` are aligned right."""
    from rich.table import Table

    cells = [[terminal_text(cell) for cell in row] for row in rows]
    table = Table(box=None, show_header=bool(header), header_style="dim", padding=(0, 0, 0, 2))
    for position in range(max(map(len, cells), default=0)):
        title = terminal_text(header[position]) if header else ""
        table.add_column(title, justify="right" if position in right else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    console = _console()
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def show_findings(findings: Iterable[Finding]) -> None:
    for each in findings:
        show_finding(each.severity, *_sentences(each, language()))


def show_finding(severity: str, message: str, remedy: str) -> None:
    words = say("report.space").join([message, remedy]).rstrip()
    show(f"- {say(f'severity-{severity}')}{words}", _SEVERITY_STYLES[severity])


def _sentences(each: Finding, lang: Language) -> tuple[str, str]:
    return (each.message, each.remedy) if lang == "en" else each.sentences(lang)


def show_json(data: Any) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    plain = msgspec.json.decode(msgspec.json.encode(data))
    print(json.dumps(plain, indent=2, ensure_ascii=not is_unicode))


def show_file(content: str | bytes) -> None:
    """Print a file's content: unchanged into a pipe (text as UTF-8), escaped on a terminal."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)
    elif isinstance(content, str):
        print(terminal_text(content.rstrip("\n"), keep_lines=True))
    else:
        raise InputError("This export is not text. Give --out the name of a file to write it to.")


def report_line(line: str) -> None:
    """Print to standard error, so that the line does not mix with piped results."""
    print(terminal_text(translated(line, sys.stderr)), file=sys.stderr)


def report_findings(findings: Iterable[Finding]) -> None:
    for each in findings:
        label = "note" if each.severity == "info" else "warning"
        lang = language(sys.stderr)
        words = text("report.space", lang).join(_sentences(each, lang)).rstrip()
        print(terminal_text(text(f"screen.{label}", lang, words=words)), file=sys.stderr)


def reading_words(reading: Reading) -> str:
    """Such as: csv, gb18030, separated by commas, header in row 1."""
    parts = [reading.format, reading.encoding]
    if reading.separator:
        name = _SEPARATORS.get(reading.separator)
        parts.append(say("separated", mark=say(name) if name else f'"{reading.separator}"'))
    if reading.sheet is not None:
        parts.append(say("sheet", sheet=reading.sheet))
    if reading.header_row is not None:
        parts.append(
            say("header-row" if reading.header_row else "no-header", row=reading.header_row)
        )
    return say("comma").join(filter(None, parts))

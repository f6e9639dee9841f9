"""What `inspect` prints."""

from typing import Any

import msgspec

from foldwise.cli.language import say
from foldwise.cli.screen import reading_words, show, show_findings, show_heading, show_rows
from foldwise.core.findings import Finding
from foldwise.table.raw import Reading

_SHOWN_LEVELS = 6


def show_table(description: dict[str, Any]) -> None:
    columns = description["columns"]
    show(
        say("size", name=description["name"], rows=description["rows"], columns=len(columns)),
        "bold",
    )
    show(say("read-as", reading=reading_words(msgspec.convert(description["reading"], Reading))))
    show()
    show_rows(
        (
            [
                c["name"],
                say(f"kind-{c['kind']}"),
                say(f"role-{c['role'].replace(' ', '-')}"),
                f"{c['missing']:,}",
                _values(c),
            ]
            for c in columns
        ),
        right=[3],
        header=[say(name) for name in ("column", "kind", "use", "missing", "values")],
    )
    if findings := msgspec.convert(description["findings"], list[Finding]):
        show_heading(say("decisions"))
        show_findings(findings)


def _values(column: dict[str, Any]) -> str:
    if "min" in column:
        ends = (column["min"], column["max"])
        return say("to").join(end if isinstance(end, str) else f"{end:.10g}" for end in ends)
    levels = column.get("levels", [])
    listed = (" < " if column.get("ordered") else ", ").join(levels[:_SHOWN_LEVELS])
    more = len(levels) - _SHOWN_LEVELS
    return f"{listed} {say('more', count=more)}" if more > 0 else listed

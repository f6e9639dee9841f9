"""The app's folder: `tables`, and an ordinary output folder for each run."""

import filecmp
import itertools
import re
import tempfile
from collections.abc import AsyncIterator, Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from fastapi import HTTPException

from foldwise.messages import Language, text
from foldwise.runtime.files import write_errors

TABLES, COMMAND_FILE = "tables", "command.txt"
_PLAIN_NAME = re.compile(r'[^.~/\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]{0,199}')


@dataclass(frozen=True)
class Workspace:
    folder: Path
    lang: Language

    def path(self, *names: str) -> Path:
        """Each name is one step down, and no link may lead out of the folder."""
        path = self.folder.joinpath(*names)
        if not all(map(_PLAIN_NAME.fullmatch, names)) or self.folder not in path.resolve().parents:
            raise HTTPException(400, text("web.bad-name", self.lang))
        return path

    def file(self, *names: str) -> Path:
        if not (path := self.path(*names)).is_file():
            raise HTTPException(404, text("web.no-file", self.lang, name="/".join(names)))
        return path

    def table(self, name: str) -> str:
        """As the commands name it."""
        return self.file(TABLES, name).relative_to(self.folder).as_posix()

    async def add_table(self, name: str, content: AsyncIterator[bytes]) -> str:
        """A different table of the same name stays, since earlier runs refer to it."""
        wanted = self.path(TABLES, name)
        with write_errors(wanted), tempfile.TemporaryDirectory(dir=self.folder) as waiting:
            wanted.parent.mkdir(exist_ok=True)
            with (arrived := Path(waiting, "table")).open("wb") as file:
                async for chunk in content:
                    file.write(chunk)
            others = (wanted.with_stem(f"{wanted.stem}-{n}") for n in itertools.count(2))
            for path in itertools.chain([wanted], others):
                if not path.exists() or filecmp.cmp(arrived, path, shallow=False):
                    break
            arrived.replace(path)
        return path.name

    def new_name(self, pattern: str, *within: str, taken: Container[str] = ()) -> str:
        names = map(pattern.format, itertools.count(1))
        return next(n for n in names if n not in taken and not self.path(*within, n).exists())

    def runs(self) -> list[dict[str, Any]]:
        """The latest first."""
        found = []
        for path in sorted(self.folder.glob("*/summary.json"), key=lambda p: -p.stat().st_mtime):
            try:
                summary = msgspec.json.decode(self.file(path.parent.name, path.name).read_bytes())
                command = path.with_name(COMMAND_FILE)
                found.append({
                    "name": path.parent.name,
                    "table": summary["source"]["name"],
                    "target": summary["target"],
                    "ranks": len(summary["classes"]) <= 2,
                    "command": command.read_text(encoding="utf-8") if command.is_file() else "",
                })  # fmt: skip
            except (HTTPException, ValueError, KeyError, TypeError):
                continue  # Somebody else's file of that name.
        return found

"""The Jinja environment of every page."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from foldwise.report.words import clip

_LONGEST_TEXT = 2_000


class _TemplateCache(jinja2.FileSystemBytecodeCache):
    """Compiling the templates takes longer than filling them, but a page must not depend on it."""

    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("foldwise.report")
    # Where Numba keeps the compiled kernels, so that one setting moves every cache.
    folder = os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).with_name("__pycache__")
    found = jinja2.Environment(
        loader=loader,
        bytecode_cache=_TemplateCache(str(folder)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: clip(value, _LONGEST_TEXT) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.globals["verbatim"] = lambda name: Markup(loader.get_source(found, name)[0])
    return found


def template(name: str) -> jinja2.Template:
    return environment().get_template(name)

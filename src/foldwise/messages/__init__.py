"""The message catalogue: every sentence of a summary or a page, in English and Chinese.

Each TOML file here is one section. `[leak]` in `study.toml` has the key `study.leak`, and holds
an `en` and a `zh` template for `str.format`. `en_one` replaces `en` when the value `count` is 1.
"""

import locale
import os
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal, TypeAlias

Language: TypeAlias = Literal["en", "zh"]

LANGUAGES: tuple[Language, ...] = "en", "zh"


def system_language() -> Language:
    """Windows has no such variables, and calls its locale "Chinese (Simplified)_China"."""
    given = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, given), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


@cache
def section(name: str) -> dict[str, dict[str, str]]:
    """The entries of one file of the catalogue."""
    return tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def text(key: str, lang: Language = "en", /, **values: Any) -> str:
    """The message `key` with its values filled in."""
    name, _, entry = key.partition(".")
    templates = section(name)[entry]
    template = templates[lang]
    if values.get("count") == 1:
        template = templates.get(f"{lang}_one", template)
    return template.format(**values)

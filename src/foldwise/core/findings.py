"""Something that the user should know about a table or a model, as data."""

from typing import Any, Literal, TypeAlias

import msgspec

from foldwise.messages import Language, section, text
from foldwise.messages.phrases import translate_listing

Severity: TypeAlias = Literal["info", "warning", "serious"]


class Finding(msgspec.Struct, frozen=True):
    """`message` and `remedy` are in English; `section`, `code` and `values` give any language."""

    code: str
    severity: Severity
    column: str | None
    message: str
    remedy: str
    section: str
    values: dict[str, Any]

    def sentences(self, lang: Language) -> tuple[str, str]:
        """The message and the remedy in a language."""
        values = {"column": self.column, **self.values}
        if lang == "zh":
            values = {
                n: translate_listing(v) if type(v) is str and n != "column" else v
                for n, v in values.items()
            }
        entry = f"{self.code}-{values['variant']}" if values.get("variant") else self.code
        key, has_remedy = f"{self.section}.{entry}", f"{entry}-remedy" in section(self.section)
        remedy = text(f"{key}-remedy", lang, **values) if has_remedy else ""
        return text(key, lang, **values), remedy


def finding(key: str, severity: Severity, column: str | None = None, **values: Any) -> Finding:
    """Make a finding from the catalogue's entry `key` and, if there is one, `key`-remedy.

    The part of `key` after the section is the finding's stable code. Values are plain JSON.
    The value `variant` picks another wording under the same code: the entry `key`-`variant`.
    """
    name, _, code = key.partition(".")
    message, remedy = Finding(code, severity, column, "", "", name, values).sentences("en")
    return Finding(code, severity, column, message, remedy, name, values)

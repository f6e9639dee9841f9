"""Puts an error, a warning or a line of help into another language, as it is shown.

These are written in English where they arise, and a program that catches one always gets that.
`phrases.toml` has each sentence or phrase with `{}` for its values, and its Chinese with `{0}`,
`{1}` and so on. Sentences from the rest of the catalogue are recognised too.
"""

import re
from dataclasses import dataclass
from functools import cache
from string import Formatter

from foldwise.messages import Language, section

_QUOTED = r'"[^"]*"'
_LISTING = re.compile(rf"({_QUOTED}(?:, {_QUOTED})*)(?: and (?:({_QUOTED})|([0-9,]+) more))?")
_SENTENCE_END = re.compile(rf"{_QUOTED}|(?<=[.?]) +")
_FINDINGS = "table", "study", "monitor", "validation", "linear", "metrics"
_LONGEST, _MOST_SENTENCES, _SHORT = 1500, 4, 14


@dataclass(frozen=True)
class _Entry:
    pattern: re.Pattern[str]
    clue: str  # Its longest fixed part, which spares most attempts to match.
    fields: list[str]
    quoted: list[bool]  # A value in quotes is the user's own text.
    sentences: int
    may_be_value: bool  # A short sentence such as "{} is {}." would match a file's name.
    chinese: str


def sentences(words: str) -> list[str]:
    """A full stop inside quotes ends none."""
    ends = [each.span() for each in _SENTENCE_END.finditer(words) if each[0][0] == " "]
    bounds = [0, *(at for span in ends for at in span), len(words)]
    return [words[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True) if words[a:b]]


def translate(words: str, lang: Language) -> str:
    """Whatever has no entry stays as it is."""
    if lang == "en":
        return words
    return "\n".join(_line(sentences(line)) for line in words.split("\n"))


def translate_listing(words: str) -> str:
    """What `errors.listing` wrote, in Chinese. Anything else stays as it is."""
    if not (found := _LISTING.fullmatch(words)):
        return words
    names = "、".join(re.findall(_QUOTED, found[1] + (found[2] or "")))
    return f"{names}（另有 {found[3]} 个）" if found[3] else names


def _line(parts: list[str]) -> str:
    done = ""
    while parts:
        count, words = _start(parts)
        name, _, rest = parts[0].partition(": ")
        if words is None and rest:  # A finding, after the name of its table.
            count, words = _start([rest, *parts[1:]])
            words = words and f"{_value(name)}：{words}"
        done, parts = done + (f"{parts[0]} " if words is None else words), parts[count:]
    return done.rstrip()


def _start(parts: list[str]) -> tuple[int, str | None]:
    """How many of the sentences the first entry covers, and their translation."""
    for count in range(min(len(parts), _MOST_SENTENCES), 0, -1):
        if (words := _phrase(" ".join(parts[:count]), count)) is not None:
            return count, words
    return 1, None


def _phrase(words: str, count: int = 1, is_value: bool = False) -> str | None:
    body = words.removesuffix(".")
    for entry in _entries() if len(words) <= _LONGEST else ():
        if entry.sentences != count or entry.clue not in body or is_value > entry.may_be_value:
            continue
        if found := entry.pattern.fullmatch(body):
            given = zip(entry.fields, entry.quoted, found.groups(), strict=True)
            values = {name: own if is_quoted else _value(own) for name, is_quoted, own in given}
            parts = Formatter().parse(entry.chinese)
            filled = "".join(fixed + values.get(name or "", "") for fixed, name, _, _ in parts)
            return filled + "。" * (body != words)
    return None


def _value(words: str) -> str:
    if _LISTING.fullmatch(words) or not re.search("[a-z]{3}", words):
        return translate_listing(words)
    return _phrase(words.strip(), is_value=True) or words


@cache
def _entries() -> list[_Entry]:
    """The most particular come first."""
    pairs = [pair for table in section("phrases").values() for pair in table.items()]
    for each in (entry for name in _FINDINGS for entry in section(name).values()):
        pairs += [(each[k], each["zh"]) for k in ("en", "en_one") if each.get(k, "").endswith(".")]
    found = []
    for english, chinese in pairs:
        parts = list(Formatter().parse(english.removesuffix(".")))
        fixed = [words for words, _, _, _ in parts]
        places = [(words, name) for words, name, _, _ in parts if name is not None]
        pattern = "".join(re.escape(part[0]) + "(.*?)" * (part[1] is not None) for part in parts)
        size = sum(map(len, fixed))
        entry = _Entry(
            re.compile(pattern),
            max(fixed, key=len),
            [name or str(at) for at, (_, name) in enumerate(places)],
            [words.endswith('"') for words, _ in places],
            len(sentences(english)),
            size > _SHORT or not english.endswith("."),
            chinese.removesuffix("。"),
        )
        found.append((-size, entry))
    return [entry for _, entry in sorted(found, key=lambda each: each[0])]

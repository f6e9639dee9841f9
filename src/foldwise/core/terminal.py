"""Escapes the characters in users' text that a terminal would treat as commands."""

import re

# Control characters, line separators, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def terminal_text(text: str, keep_lines: bool = False) -> str:
    r"""The text with each control character written out, as \x1b or \n.

    `keep_lines` leaves line feeds alone, for a message of several lines.
    """

    def visible(match: re.Match[str]) -> str:
        is_kept = keep_lines and match[0] == "\n"
        return match[0] if is_kept else match[0].encode("unicode_escape").decode()

    return _CONTROLS.sub(visible, text)


def amount_text(value: float) -> str:
    """Six significant digits, but a price of a million or more in full, and not as 1.68426e+06."""
    return f"{value:.0f}" if 999_999 < abs(value) < 1e15 else f"{value:.6g}"

"""The summary as one self-contained page."""

from html import escape

from foldwise.study.summary import Summary


def render_page(summary: Summary, folder: str = "run") -> str:
    return f"<!doctype html><meta charset=utf-8><h1>{escape(summary.target)}</h1>"


def notebook_html(summary: Summary) -> str:
    return f'<iframe srcdoc="{escape(render_page(summary))}"></iframe>'

"""The app's one page."""

from functools import cache

import jinja2
from markupsafe import Markup

from foldwise.messages import Language, section
from foldwise.report import templating

_BORROWED = "kind-", "role-"


@cache
def render_app(lang: Language) -> str:
    loader = jinja2.PackageLoader("foldwise.web", "page")
    environment = templating.environment().overlay(loader=loader, bytecode_cache=None)
    entries = {name: each for name, each in section("screen").items() if name.startswith(_BORROWED)}
    words = {name: each[lang] for name, each in (entries | section("app")).items()}
    return environment.get_template("app.html").render(
        lang=lang, w=words, own=lambda name: Markup(loader.get_source(environment, name)[0])
    )

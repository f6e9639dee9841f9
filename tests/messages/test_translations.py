"""Nothing that a user can be shown lacks its Chinese."""

import re
from string import Formatter

from typer.main import get_command

from foldwise.cli.commands import app
from foldwise.messages import section
from foldwise.messages.phrases import translate
from tests.messages.extraction import english_phrases


def places(template):
    return [name for _, name, _, _ in Formatter().parse(template) if name is not None]


def test_every_sentence_in_the_source_has_a_translation():
    known = section("phrases")["found"] | section("phrases")["composed"]
    assert {each: file for each, file in english_phrases().items() if each not in known} == {}


def test_no_translation_outlives_its_sentence():
    assert set(section("phrases")["found"]) - set(english_phrases()) == set()


def test_a_translation_has_only_its_sentences_values():
    for table in section("phrases").values():
        for english, chinese in table.items():
            assert set(places(chinese)) <= set(map(str, range(len(places(english))))), english


def test_all_help_is_translated():
    program = get_command(app)
    commands = [program, *program.commands.values()]
    described = [each for command in commands for each in (command, *command.params)]
    texts = {
        getattr(each, name, None) for each in described for name in ("help", "rich_help_panel")
    }
    assert [
        t for t in texts if type(t) is str and not re.search("[一-鿿]", translate(t, "zh"))
    ] == []


def test_the_users_own_words_stay():
    words = translate('a.csv has no column "Give a number. line 3" for --id.', "zh")
    assert words == "a.csv 中没有 --id 指定的列“Give a number. line 3”。"

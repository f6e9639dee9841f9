from importlib.resources import files
from string import Formatter

import pytest

from foldwise.messages import section
from foldwise.report.words import Words, number, probability

SECTIONS = sorted(
    file.name.removesuffix(".toml")
    for file in files("foldwise.messages").iterdir()
    if file.name.endswith(".toml") and file.name != "phrases.toml"
)


def placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


@pytest.mark.parametrize("name", SECTIONS)
def test_every_entry_has_both_languages_with_the_same_placeholders(name):
    assert section(name)
    for entry, templates in section(name).items():
        assert {"en", "zh"} <= set(templates) <= {"en", "zh", "en_one", "zh_one"}, entry
        assert placeholders(templates["en"]) == placeholders(templates["zh"]), entry
        for template in templates.values():
            assert placeholders(template) <= placeholders(templates["en"]), entry


@pytest.mark.parametrize(
    ("value", "written"),
    [(0, "0%"), (1, "100%"), (1 / 6, "16.7%"), (0.99995, "99.995%"), (1e-12, "<0.0001%")],
)
def test_a_cut_off_is_never_rounded_to_certainty(value, written):
    assert probability(value) == written


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (123456.7, "123,457"),
        (-0.012345, "−0.01235"),
        (-0.0, "0"),
        (2e20, "2e+20"),
        (999.99, "1,000"),
    ],
)
def test_numbers_read_plainly(value, written):
    assert number(value) == written


def test_figures_beside_each_other_share_their_decimals():
    t = Words("en")
    assert [t.amount("rmse", value, 12.34) for value in (9.876, 101.26)] == ["9.9", "101.3"]
    assert t.gap("rmse", 0.256, 12.34) == "0.26"
    assert t.amount("r2", -0.0001) == "0.000"
    assert t.amount("rmse", 0.0) == "0"

import html
import re

import pytest
from msgspec import structs
from msgspec.structs import replace

from foldwise.core.findings import finding
from foldwise.report.answer import direction
from foldwise.report.page import render_page
from foldwise.report.templating import environment
from foldwise.report.words import Words
from foldwise.study.assess.importance import Importance
from foldwise.study.describe.effects import EffectsView, EffectView
from foldwise.study.describe.leaderboard import Standing
from foldwise.study.describe.tree_view import NodeView
from foldwise.study.summary import ColumnUse
from tests.report import studies
from tests.report.studies import STUDIES, Parsed, customers, run, study, summary


def words(name, **changes):
    return Parsed(render_page(replace(summary(name), **changes))).text


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("name", STUDIES)
def test_every_kind_of_study_has_a_whole_page(name, lang):
    page = render_page(replace(summary(name), lang=lang))
    parsed = Parsed(page)
    assert len(page.encode()) < 3_000_000
    assert parsed.tags.count("section") == 7
    assert summary(name).source.sha256 in parsed.text
    assert not re.search(r"\b(None|nan|inf)\b", parsed.text)


def test_the_chinese_page_has_no_english_sentence():
    for name in ("costs", "classes", "number"):
        prose = re.sub(r"foldwise (predict|evaluate|export) [ -~]+", "", words(name, lang="zh"))
        assert not re.findall(r"\b(?:the|of|is|rows|and)\b", prose, re.IGNORECASE)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 2, 2, 1, 0, -1], "The higher it is, the less likely"),
        ([3, 2, 2.1, 1, 1.1, -1], "mostly less likely, but the curve also rises"),
        ([0, 2, 0, 1, 0, 1], "Not a straight line"),
    ],
)
def test_the_words_for_a_curve_are_true_of_it(values, expected):
    found = summary("own-cut-offs")
    curve = EffectView("x", "x", "curve", [[v] for v in values], 1.0, x=list(range(6)))
    found = structs.replace(found, effects=[EffectsView(found.model, "log-odds", [curve], True)])
    assert expected in direction(found, "x", Words("en"))


def test_the_answer_gives_counts_intervals_and_directions():
    found = summary("own-cut-offs")
    (_, alarms), (missed, caught) = found.confusion
    recall = found.test["recall"]
    answer = words("own-cut-offs").partition("Where to draw the line")[0]
    assert f"caught {caught} of the {caught + missed} that were “yes”" in answer
    assert f"raised {alarms} false alarms" in answer
    assert f"{recall.value:.1%} {recall.low:.1%} to {recall.high:.1%}" in answer
    assert "spend The higher it is, the more likely" in answer
    assert "age The higher it is, the less likely" in answer
    assert "Most likely for “basic”, least for “gold”" in answer
    assert "noise" not in answer


def test_a_chosen_tree_gives_its_main_rule_first():
    rule = next(rule for rule in summary("tree").tree.rules if rule.decision == 0)
    expected = f"{' and '.join(rule.conditions)}. Of its {rule.rows} training rows"
    assert expected in words("tree").partition("Where to draw the line")[0]


def test_a_serious_finding_comes_before_the_result():
    leak = finding("study.leak", "serious", "spend", metric="AUC", score=0.999)
    page = words("costs", findings=[leak])
    assert page.index(leak.message) < page.index("the model caught")


def test_pictures_of_other_models_say_so():
    assert "another view: decision tree" in words("costs")
    assert "another view" not in words("tree")
    assert "Association is not cause" in words("tree")


def test_a_leaf_shows_what_was_seen_and_what_is_expected():
    leaf = NodeView(None, "", 8, [1.0, 0.0], [0.875, 0.125], 0, True)
    page = words("tree", tree=replace(summary("tree").tree, nodes=[leaf]))
    assert "8 rows 100.0% were “no” Flag Don’t flag estimate 87.5%" in page


def test_the_deepest_and_the_widest_trees_are_drawn():
    def node(parent, number):
        return NodeView(parent, f"x = {number};", 5, [0.5, 0.5], [0.5, 0.5], 0, False)

    chain = [node(None, 0), *(node(max(2 * ((n - 1) // 2), 0), n) for n in range(1, 255))]
    fan = [node(None, 0), *(node(0, n) for n in range(1, 255))]
    for nodes in (chain, fan):
        page = words("tree", tree=replace(summary("tree").tree, nodes=nodes))
        assert len(re.findall(r"x = \d+;", page)) == 255


def test_the_page_says_when_folds_had_their_own_cut_offs():
    assert "set its own cut-off" in words("own-cut-offs")
    assert "set its own cut-off" not in words("costs")


def test_the_page_says_when_weights_part_rates_from_counts():
    assert "weighted by “size”" in words("weighted")
    assert "weight" not in words("costs").replace("allowing for any weights", "")


def test_an_undefined_figure_gives_its_reason():
    assert "Caught undefined No row is positive" in words("tested-on-one-class")


def test_failed_and_skipped_families_are_listed():
    rows = [Standing("mlp", "failed", error="<b>no</b>"), Standing("svm", "skipped", limit=50_000)]
    page = words("costs", leaderboard=[*summary("costs").leaderboard, *rows])
    assert "Failed: <b>no</b>" in page
    assert "Skipped beyond 50,000 rows" in page


def test_several_classes_get_a_line_each():
    found = summary("classes")
    row, chosen = found.confusion[1], sum(row[1] for row in found.confusion)
    assert f"c1 {sum(row)} {row[1] / sum(row):.1%} {row[1] / chosen:.1%}" in words("classes")
    assert "the 8 commonest classes" in words("many-classes")


def test_a_regression_reports_the_curve_that_a_line_misses():
    assert "Linearity fails" in words("number")


def test_a_model_without_sql_gets_no_export_command():
    assert "--to sql" in words("costs")
    assert "--to sql" not in words("opaque")
    assert "fit again with --model logistic" in words("opaque", exportable="logistic")


def test_hostile_names_add_no_element_and_reach_no_chart():
    parsed = Parsed(render_page(summary("hostile"), studies.SCRIPT))
    assert "img" not in parsed.tags
    assert parsed.tags.count("script") == len(parsed.specs) + 3
    for name in (*studies.HOSTILE_COLUMNS[:3], *studies.HOSTILE_LEVELS, studies.IMAGE):
        assert name in parsed.text
        assert name not in str(parsed.specs)


def test_direction_marks_and_broken_characters_are_written_out():
    page = render_page(replace(summary("costs"), target="a\u202eb"), "run\udcff")
    assert "\u202e" not in page
    assert rb"a\u202eb" in page.encode()


def test_the_page_holds_no_training_row():
    page = render_page(summary("own-cut-offs"))
    # A histogram's two ends are values of the column.
    assert sum(f"{value:.12f}"[:10] in page for value in customers()["spend"]) <= 2


def test_the_page_does_not_grow_with_the_rows():
    sizes = [len(run(customers(rows), model="logistic")._repr_html_()) for rows in (4_000, 40_000)]
    assert abs(sizes[1] - sizes[0]) < 10_000


def test_the_widest_table_stays_under_three_megabytes():
    names = [f"{number}{'<' * 300}" for number in range(20_000)]
    page = render_page(
        replace(
            summary("costs"),
            columns=[ColumnUse(name, "number", 0, None) for name in names],
            importance=[Importance(name, 0.1, 0.01) for name in names],
            findings=[finding("study.leak", "serious", names[0], metric="AUC", score=1)] * 20_000,
        )
    )
    assert len(page.encode()) < 3_000_000
    assert "19,800 more are in summary.json" in page


def test_a_notebook_shows_the_same_page():
    frame = study("costs")._repr_html_()
    inner = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', frame)[1]
    assert html.unescape(inner) == render_page(
        summary("costs"), model=study("costs")._outcome.model
    )


def test_the_chart_library_cannot_end_its_own_element():
    script = environment().globals["verbatim"]("vega.js")
    assert "vegaEmbed" in script
    assert not re.search("</script|<!--", script, re.IGNORECASE)

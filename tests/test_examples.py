import runpy
import warnings
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture
def run_lesson(tmp_path, monkeypatch):
    """Runs a script, checks its picture, and returns its variables."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")

    def run(name):
        with plt.rc_context(), warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            lesson = SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))
        assert [path.name for path in tmp_path.iterdir()] == [f"{name}.png"]
        assert plt.imread(f"{name}.png")[..., :3].std() > 0.05
        # Matplotlib writes a negative tick with a true minus sign, which its own font has.
        labels = "".join(text.get_text() for text in lesson.figure.findobj(Text))
        assert labels.replace("\N{MINUS SIGN}", "-").isascii()
        return lesson

    yield run
    plt.close("all")


def test_every_learning_rate_descends_to_the_same_minimum(run_lesson, capsys):
    lesson = run_lesson("gradient_descent")
    reference = LogisticRegression(tol=1e-10).fit(lesson.X_train, lesson.y_train)
    for descent in lesson.descents.values():
        assert descent.loss_curve_[0] == pytest.approx(np.log(2))
        assert np.all(np.diff(descent.loss_curve_) < 0)
        np.testing.assert_allclose(descent.coef_, reference.coef_, atol=5e-3)
    slow, middling, fast = (descent.n_iter_[0] for descent in lesson.descents.values())
    assert slow > middling > fast

    _, sign, sigmoid = (link(lesson.scores) for link in lesson.links.values())
    np.testing.assert_array_equal(sign > 0, lesson.y_test)
    np.testing.assert_allclose(sigmoid, lesson.model.predict_proba(lesson.X_test)[:, 1])
    assert "20 held-out flowers: 100%" in capsys.readouterr().out


def test_a_films_probability_is_the_share_of_hits_in_its_leaf(run_lesson, capsys):
    lesson = run_lesson("films")
    leaves, is_hit = lesson.tree.apply(lesson.X), (lesson.y == "是").to_numpy()
    new_leaves = lesson.tree.apply(lesson.upcoming)
    assert len(set(new_leaves)) == 4
    shares = [is_hit[leaves == leaf].mean() for leaf in new_leaves]
    np.testing.assert_allclose(lesson.forecast["p_hit"], shares)
    assert lesson.forecast["prediction"].to_list() == ["否", "否", "是", "是"]
    assert min(shares) == 0
    assert lesson.forecast["p_hit_shrunk"].is_between(0.05, 0.95).all()
    # The picture leaves the genre out, which is right only while the tree ignores it.
    assert lesson.tree.feature_importances_[0] == 0
    assert "IF 口碑 = 差 THEN 否" in capsys.readouterr().out


def test_the_search_avoids_overfitting_and_costs_lower_the_threshold(run_lesson):
    lesson = run_lesson("roc_and_search")
    assert lesson.unseen[lesson.depths.index(3), 0] == pytest.approx(np.mean(lesson.fold_aucs))
    assert lesson.seen[-1, 0] > 0.95
    assert lesson.unseen[-1, 0] < lesson.search.best_score_ - 0.05
    assert lesson.auc == pytest.approx(roc_auc_score(lesson.y_test, lesson.risk))
    assert 0.6 < lesson.low < lesson.auc < lesson.high
    assert lesson.costs[1 / 6] < np.sum(~lesson.y_test) < lesson.costs[0.5]


def test_pca_removes_one_staircase_and_the_oblique_tree_both(run_lesson):
    lesson = run_lesson("staircase")
    along, askew = lesson.clouds
    leaves = {case: count for case, (count, _) in lesson.results.items()}
    accuracy = {case: share for case, (_, share) in lesson.results.items()}
    assert leaves[along, "PCA, then tree"] <= 5
    assert leaves[askew, "PCA, then tree"] >= 10
    for cloud in lesson.clouds:
        assert leaves[cloud, "Tree"] >= 10
        assert leaves[cloud, "Oblique tree"] == 2
        assert accuracy[cloud, "Oblique tree"] > 0.99 > accuracy[cloud, "Tree"]


@pytest.mark.parametrize("name", sorted(script.stem for script in EXAMPLES.glob("*.py")))
def test_the_readme_shows_each_lesson_with_a_small_picture(name):
    readme = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert f"({name}.py)" in readme
    assert f"(pictures/{name}.png)" in readme
    assert (EXAMPLES / "pictures" / f"{name}.png").stat().st_size < 100_000

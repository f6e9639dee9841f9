import json
import re
import sys

import pytest

from foldwise.cli import language

# Names of the table's columns and levels, of files, flags, models and formats.
NAMES = r"--?[\w-]+|\S*[/\\._=]\S*|\w+-\w+|\b(months|plan|calls|spend|city|left|yes|no"
NAMES += r"|monthly|yearly|none|fit|evaluate|classification|Holm"
NAMES += r"|Oslo|Lima|csv|run|tree|logistic|additive|pairs|boosting|svm|knn|perceptron|mlp|baseline"
NAMES += r"|Gini|Brier|foldwise|predict|monitor)\b"


def english(words):
    return re.findall("[A-Za-z][a-z]{2,}", re.sub(NAMES, "", words, flags=re.ASCII))


@pytest.mark.parametrize(
    "call",
    [
        "inspect {table} --target left",
        "fit {table} --target left --model tree --by city --miss-cost 3",
        "fit {table} --target left --model scorecard",
        "fit {table} --target spend --model additive",
        "fit {table} --target plan --model tree,logistic",
        "predict {model} {table} --top 5 --set months=99 --out list.xlsx",
        "evaluate {model} {table}",
        "monitor {model} {table}",
        "export {model} --to rules",
        "fit {table}",
        "fit {table} --target lift",
        "fit {table} --target left --folds 1",
        "fit {table} --target left --folds x",
        "fit {table} --target left --threshold 2",
        "fit {table} --target left --threshold 0.2 --capacity 0.1",
        "fit {table} --target left --weight plan",
        "fit {table} --target left --time city",
        "fit {table} --target left --numeric city",
        "fit {table} --target left --model tre",
        "fit {table} --target left --positive 7",
        "fit {table} --tagret left",
        "fit absent.csv --target left",
        "predict absent.json {table}",
        "predict {model} {table} --set plan=mon",
    ],
)
@pytest.mark.slow
def test_a_command_speaks_chinese_and_ends_as_in_english(command, table, model, call):
    arguments = [word.format(table=table, model=model) for word in call.split()]
    ending = command(*arguments, "--lang", "zh")
    assert set(english(ending.out + ending.err)) <= {*arguments, "mon"}
    assert re.search("[一-鿿]", ending.out + ending.err)
    assert ending.status == command(*arguments).status


@pytest.mark.parametrize("name", ["", "fit", "predict", "app"])
def test_help_is_whole(command, name):
    shown = command(*name.split(), "--lang", "zh", "--help").out
    assert "用法" in shown
    assert "…" not in shown
    assert "Options" in command(*name.split(), "--help").out


def test_json_does_not_change(command, table):
    plain, chinese = (command("inspect", table, "--json", *more) for more in ((), ("--lang", "zh")))
    assert json.loads(plain.out) == json.loads(chinese.out)


def test_only_a_terminal_follows_the_model_or_the_system(command, table, model, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "rows" in command("inspect", table).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert language.language() == "zh"
    monkeypatch.setattr(language.known, "model", "en")
    assert language.language() == "en"

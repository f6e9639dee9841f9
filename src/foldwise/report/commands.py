"""The commands that put the model to work, quoted for the shell."""

import os
import re
import shlex

from foldwise.report.words import Words
from foldwise.study.summary import Summary

_SUFFIXES = ("csv", "xlsx", "xls", "parquet", "arff", "sav", "dta", "sas7bdat", "xpt")


def commands(summary: Summary, folder: str, t: Words) -> list[tuple[str, str]]:
    """Pairs of a purpose and a command. The command is empty if the model cannot do it."""
    model, kind = quoted(folder, os.name == "nt"), summary.source.reading.format
    suffix = kind if kind in _SUFFIXES else "csv"
    predict = f"foldwise predict {model} next-month.{suffix} --reasons 3 --out scored.csv"
    evaluate = f"foldwise evaluate {model} outcomes.{suffix}"
    monitor = f"foldwise monitor {model} next-month.{suffix} --out monitor.html"
    found = [(t("command-predict"), predict), (t("command-monitor"), monitor)]
    found.append((t("command-evaluate"), evaluate))
    if summary.exportable == summary.model:
        flags = "--to sql --dialect postgres --source-table my_table --out score.sql"
        found.append((t("command-sql"), f"foldwise export {model} {flags}"))
    else:
        remedy = t("no-sql-remedy", model=summary.exportable) if summary.exportable else ""
        found.append((t.paragraph([t("no-sql", model=t.model(summary.model)), remedy]), ""))
    if summary.tree is not None and summary.tree.model == summary.model:
        found.append((t("command-rules"), f"foldwise export {model} --to rules"))
    return found


def quoted(path: str, windows: bool) -> str:
    """The path as one shell argument that cannot be mistaken for a flag."""
    path = f"./{path}" if path.startswith("-") else path
    if not windows:
        return shlex.quote(path)
    # The Command Prompt knows only double quotes, inside which PowerShell expands $ and `.
    if re.search("[$`%]", path):
        return "'" + path.replace("'", "''") + "'"
    return path if re.fullmatch(r"[\w.:\\/-]+", path) else f'"{path}"'

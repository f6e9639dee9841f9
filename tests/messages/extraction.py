"""Finds the English that the source can show to a user of the command or of the app."""

import ast
import re
from pathlib import Path

import foldwise
from foldwise.messages.phrases import sentences

SOURCE = Path(foldwise.__file__).parent
# Only a Python program reaches these, or their strings are code in another language.
UNSEEN = re.compile(
    r"_moved|messages/|metrics/(public|pairwise|cluster)|search/|core/(columns|handing_on|search)"
    r"|export/(estimator|python|excel/cells|sql/(syntax|warehouses))|expression/(nodes|operations)"
    r"|families/.*(estimator|regressor|classifier|conversion|drawing|plotting|picture|graph)"
    r"|families/(linear/(inference|logistic|regression|terms)|forest/base|tree/base|[a-z]+/family)"
    r"|families/boosting/engine|model/lowering/(dates|numbers|level|typed)|table/read/arrays"
    r"|table/(parse/(dates|multipliers|numbers)|spelling)|cli/.*screen|cli/figure_lines"
    r"|web/openapi|report/(commands|page|plots|cut_off)|export/pmml/document|expression/evaluate"
)
# Their arguments name a variable, or tell a programmer or a validator of a fault in detail.
_SILENT_CALLS = {"named", "total", "define", "compile", "TypeError", "RuntimeError"}
_SILENT_CALLS |= {"require", "_require", "ValueError", "AttributeError", "OverflowError"}
_PROSE = re.compile(r"[A-Za-z]{2,}[,:]? [a-z]{2,}|\} [a-z]{2,}|[A-Za-z]{2,} \{|^[A-Z][a-z]+.*[.?]$")
# Code, names, and the parts of sentences that `[composed]` or a whole sentence covers.
_NO_MESSAGE = re.compile(
    r"<foldwise|foldwise (\{\}|serve|app)$|-- |--to onnx$|(IV|PSI) \{\}$|yyyy-|sandbox "
    r"|version https"
    r"|double precision|CHAR CHAR|The steps read|.*\{\{\}\}|has no column$|support vectors$"
    r"|(one of|the only value .*|at least|that is \{\}|Give \{\} ?\{\}\.|\{\} and \{\}( more)?)$"
    r"|(does not have|has a value|needs at least one knot|has knots)|\{\} ?(A cut is|Then rename)"
    r"|--(numeric|special) to |.*and no number for \{\}$"
)


def _template(node):
    if isinstance(node, ast.Constant):
        return node.value.replace("{", "{{").replace("}", "}}") if type(node.value) is str else ""
    return "".join(
        _template(each) if isinstance(each, ast.Constant) else "{}" for each in node.values
    )


def _strings(node):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _SILENT_CALLS:
        return
    if isinstance(node, ast.Constant | ast.JoinedStr):
        yield _template(node)
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
            yield from _strings(child)


def english_phrases():
    """Each one, with the first file that has it."""
    found = {}
    for path in sorted(SOURCE.rglob("*.py")):
        if not UNSEEN.match(name := path.relative_to(SOURCE).as_posix()):
            for words in _strings(ast.parse(path.read_text(encoding="utf-8"))):
                for each in (s.strip() for line in words.split("\n") for s in sentences(line)):
                    if _PROSE.search(each) and not _NO_MESSAGE.match(each):
                        found.setdefault(each, name)
    return found

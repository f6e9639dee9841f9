"""Everything that scoring a new table needs: the contents of `model.json`."""

from collections.abc import Collection
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from foldwise.arrays import Floats, Indices
from foldwise.errors import InputError
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.form import Form
from foldwise.families.base.intervals import Interval
from foldwise.messages import LANGUAGES, Language, section
from foldwise.metrics.decisions import DecisionRule
from foldwise.model.profile import Profile
from foldwise.table.schema import Schema, Target

FORMAT_VERSION = 2
INTERVAL_NAMES = "prediction_low", "prediction_high"
_BLOCK_ROWS = 16_384


class Promise(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A metric on unseen rows at training, with its 95% interval."""

    value: float
    low: float
    high: float


class DeployedModel(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """table -> (schema) features -> (encoding) inputs -> (form) outputs -> (rule) decisions"""

    format: Literal["foldwise-model"] = "foldwise-model"
    format_version: int = FORMAT_VERSION
    written_by: str
    notice: str | None  # A warning, if the file holds training rows.
    name: str
    params: dict[str, Any]
    metric: str
    promised: dict[str, Promise]
    exportable: str | None  # The study's best model that can be exported.
    lang: Language = "en"  # The language of its reasons and rules.
    rule: DecisionRule | None  # None for a numeric outcome.
    schema: Schema
    encoding: Encoding
    form: Form
    interval: Interval | None = None  # Around a predicted quantity.
    profile: Profile | None = None  # What `monitor` compares a new table with.

    @property
    def n_outputs(self) -> int:
        return len(self.schema.target.labels) or 1

    @property
    def positive(self) -> int | None:
        """The position of the positive class. None unless there are two classes."""
        return self.rule.positive if self.rule and self.n_outputs == 2 else None

    @property
    def sign(self) -> int:
        """The factor that makes a form's one score the log odds of the positive class."""
        return -1 if self.positive == 0 else 1

    @property
    def cut_off_score(self) -> int | None:
        """Of a scorecard, the highest score that is flagged."""
        if not self.form.can("as_card") or self.rule is None or self.rule.threshold is None:
            return None
        return self.form.as_card().cut_off(self.rule.threshold)

    def in_language(self, lang: Language | None) -> "DeployedModel":
        """With reasons, rules and pages in this language. None keeps its own."""
        if lang not in (None, *LANGUAGES):
            raise InputError(f'--lang is "{lang}", but must be "en" or "zh".')
        return self if lang in (None, self.lang) else msgspec.structs.replace(self, lang=lang)

    def outputs(self, X: Floats, first_row: int = 0) -> Floats:
        """Probabilities (rows, classes), or a numeric outcome as (rows, 1)."""
        outputs = np.empty((len(X), self.n_outputs))
        for start in range(0, len(X), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            with np.errstate(over="ignore", invalid="ignore"):
                inputs = self.encoding.transform(X[rows])
                if self.encoding.scaled:
                    _require_finite(inputs[:, len(self.encoding.passed) :], first_row + start)
                outputs[rows] = self.form.predict(inputs)
        _require_finite(outputs, first_row)
        return outputs

    def validate(self) -> None:
        """Raise ValueError unless the parts fit together."""
        # Ask the message catalogue, because the metric registry would import Numba.
        if f"{self.metric}-meaning" not in section("metrics"):
            raise ValueError(f'the metric "{self.metric}" is unknown')
        self.schema.validate()
        features = self.schema.features
        self.encoding.validate(len(features))
        for term in self.encoding.indicators:
            known = range(len(features[term.feature].levels or ()))
            if term.level is not None and term.level not in known:
                raise ValueError("the encoding names a level that the schema does not have")
        self.form.validate(self.encoding.width, self.n_outputs)
        if (self.rule is None) != (self.n_outputs == 1):
            raise ValueError("the decision rule does not suit the target")
        if self.rule is not None:
            self.rule.validate(self.n_outputs)
        if self.form.can("as_card"):
            self._validate_card()
        if self.profile is not None:
            self.profile.validate(self.schema, self.n_outputs)
        if self.interval is not None:
            if self.rule is not None:
                raise ValueError("classes cannot have an interval")
            self.interval.validate()

    def _validate_card(self) -> None:
        card, features = self.form.as_card(), self.schema.features
        fits = card.positive == self.positive and self.encoding == Encoding.unchanged(len(features))
        for each in card.characteristics if fits else ():
            feature = features[each.column]
            fits &= each.codes == len(feature.codes) and not feature.is_code
            fits &= each.groups is None or feature.levels is not None
        if not fits:
            raise ValueError("the card does not suit the schema")


def _require_finite(values: Floats, first_row: int) -> None:
    if not (finite := np.isfinite(values).all(axis=1)).all():
        raise InputError(
            f"The model's arithmetic overflows in row {first_row + finite.argmin() + 1:,} of the "
            "data. Look there for a number far beyond those that it was trained on."
        )


def label_series(name: str, target: Target, positions: Indices) -> pl.Series:
    """Class positions as the table's own labels."""
    return pl.Series(name, target.labels).gather(positions)


def prediction_columns(target: Target, outputs: Floats, decided: Indices | None) -> list[pl.Series]:
    """`prediction`, and `p_<label>` for each class."""
    if decided is None:
        return [pl.Series("prediction", outputs[:, 0])]
    shares = zip(probability_names(target), outputs.T, strict=True)
    return [label_series("prediction", target, decided), *(pl.Series(*each) for each in shares)]


def id_name(name: str, taken: Collection[str]) -> str:
    """An ID column's name in the output. It gets a suffix if a result has taken the name."""
    return f"{name} (id)" if name in taken else name


def probability_names(target: Target) -> list[str]:
    return [f"p_{level.name}" for level in target.levels]

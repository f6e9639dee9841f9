"""A fitted model as `model.json` stores it: plain data that answers for itself."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeAlias

import msgspec

from foldwise.arrays import Floats
from foldwise.errors import InputError
from foldwise.expression.nodes import Node
from foldwise.families.base.card import Card
from foldwise.families.base.contributions import Contributions
from foldwise.families.base.effects import Effects
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.scores import Affine
from foldwise.families.base.size import Size
from foldwise.table.schema import Schema

if TYPE_CHECKING:
    from foldwise.families.tree.fitted.nodes import Tree

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Ability: TypeAlias = Literal[
    "contributions", "effects", "shapley", "expression", "as_tree", "as_card"
]
Scale: TypeAlias = Literal["log-odds", "probability", "outcome", "log-outcome"]
Vector: TypeAlias = list[float]
Matrix: TypeAlias = list[list[float]]


class Form(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True, tag_field="kind"):
    """A subclass has a `tag` of its own, and defines `from_estimator`, `predict` and `validate`.

    It may leave out the other methods. A form imports its engine inside the method that needs it,
    because every form is loaded when `foldwise predict` starts.
    """

    holds_training_rows: ClassVar[bool] = False
    # The training value that a reason quotes beside a number. With the "native" style no mean is
    # stored, so it is always the median. Set "median" to keep that under --pca too.
    typical_value: ClassVar[Literal["mean", "median"]] = "mean"

    def scale(self, n_outputs: int) -> Scale:
        """What a score is."""
        return "log-odds" if n_outputs > 1 else "outcome"

    @property
    def size(self) -> Size | None:
        """How much there is to read, where that can be counted."""
        return None

    @classmethod
    def can(cls, ability: Ability) -> bool:
        """Whether the form defines this method."""
        return getattr(cls, ability) is not getattr(Form, ability)

    @classmethod
    def from_estimator(cls, estimator: Any, calibration: Affine | None) -> Self:
        """`calibration` turns decision values into log odds, for a `calibrated` family."""
        raise cls._lacks("be stored")

    def predict(self, inputs: Floats) -> Floats:
        """Probabilities (rows, classes), or a quantity as (rows, 1), from the encoded columns."""
        raise self._lacks("predict")

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        """Raise ValueError unless `predict` maps this many columns to this many. Trust no field."""
        raise self._lacks("be checked")

    def contributions(
        self, schema: Schema, encoding: Encoding, X: Floats, chosen: Floats
    ) -> Contributions:
        """What each feature of `X` adds toward each row's class. `chosen` has those, one-hot."""
        raise self._lacks("give reasons")

    def effects(self, schema: Schema, encoding: Encoding) -> Effects:
        """The scores as a sum of one effect per column, for the report and the rules."""
        raise self._lacks("show its columns' effects")

    def shapley(self, inputs: Floats, beside: int | None = None) -> Floats:
        """(rows, inputs, scores): Shapley values, or each input's interaction with input `beside`.

        The report draws a model from these if it is no sum of `effects`.
        """
        raise self._lacks("give Shapley values")

    def expression(self, inputs: Sequence[Node]) -> Sequence[Node]:
        """`predict` as a node for each output, for the exports."""
        raise self._lacks("be exported")

    def as_tree(self) -> "Tree":
        """The model as one tree over the encoded columns, for the report and the rules."""
        raise self._lacks("be shown as a tree")

    def as_card(self) -> Card:
        """The model as whole points, which give `predict` a score and its reasons."""
        raise self._lacks("be shown as a scorecard")

    @classmethod
    def _lacks(cls, ability: str) -> InputError:
        kind = cls.__struct_config__.tag
        return InputError(f'A "{kind}" model cannot {ability}. Fit again with another --model.')


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def require_classes(n_outputs: int, matches: bool) -> None:
    require(n_outputs > 1 and matches, "the model's outputs do not match the target's classes")

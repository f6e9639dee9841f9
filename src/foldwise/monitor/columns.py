"""Each column's bands with their training counts, and a way to undo a column's drift."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.base.outline import range_labels
from foldwise.model.deployed import DeployedModel
from foldwise.model.profile import Spread
from foldwise.table.schema import SHARES, Column

_MOST_LEVELS = 20
_OLD_SAMPLE = 20_000  # A schema's quantiles come from at most so many rows.
_OLD_SHARES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)


@dataclass(frozen=True)
class Watched:
    """A cell's *state* is its level, or else "filled". Then come the blank and any special codes.

    Later dates are no news, so a date is only filled or blank.
    """

    column: Column
    at: int  # Its first feature.
    states: Floats  # Each one's training rows.
    spread: Spread | None

    @property
    def _blank(self) -> int:
        return len(self.states) - 1 - len(self.column.special)

    def _states_of(self, X: Floats) -> Indices:
        x = X[:, self.at]
        filled = x if self.column.kind == "category" else 0
        states = np.where(np.isnan(x), self._blank, filled).astype(np.intp)
        return states + X[:, self.at + 1].astype(np.intp) if self.column.special else states

    @property
    def _level_bands(self) -> Indices:
        """Each state's band. The rarest of many levels share one."""
        levels = self.states[: self._blank]
        kept = np.sort(np.argsort(-levels, kind="stable")[:_MOST_LEVELS])
        bands = np.full(len(self.states), len(kept))
        bands[kept] = np.arange(len(kept))
        bands[-1] += len(kept) < len(levels)
        return bands

    def bands(self, X: Floats) -> Indices:
        states = self._states_of(X)
        if self.spread is None:
            return self._level_bands[states]
        cuts = self.spread.cuts
        return np.where(states == 0, np.searchsorted(cuts, X[:, self.at]), len(cuts) + states)

    def counts(self) -> Floats:
        """Each band's rows, among as many as the profile was made from."""
        if self.spread is None:
            return np.bincount(self._level_bands, self.states)
        sampled = sum(self.spread.counts) / max(self.states[0], 1)
        return np.append(self.spread.counts, self.states[1:] * sampled)

    def labels(self) -> list[str | None]:
        """None for the blanks."""
        if self.spread is not None:
            codes = (code.name for code in self.column.special)
            return [*range_labels(np.array(self.spread.cuts)), None, *codes]
        labels: dict[int, str] = {}
        for band, name in zip(self._level_bands, self.column.level_names or ("…",), strict=False):
            labels[band] = "…" if band in labels else name
        return [*(labels[band] for band in sorted(labels)), None]

    def restored(self, X: Floats) -> Floats:
        """The rows with this column spread as in training, by the least change to its cells."""
        random, X = np.random.default_rng(0), X.copy()
        states, wanted = self._states_of(X), self.states / self.states.sum()
        found = np.bincount(states, minlength=len(wanted)) / len(X)
        moves = random.random(len(X)) * found[states] > wanted[states]
        if moves.any() and (lacking := (wanted - found).clip(0)).any():
            states[moves] = random.choice(len(wanted), moves.sum(), p=lacking / lacking.sum())
        values = states.astype(float)
        if self.spread is not None:
            filled, quantiles = np.flatnonzero(states == 0), self.spread.quantiles
            # A number keeps its rank. A cell that was not one gets a rank at random.
            x, places = X[filled, self.at], random.random(len(filled))
            known = np.flatnonzero(~np.isnan(x))
            order = known[np.lexsort((places[known], x[known]))]
            places[order] = (np.arange(len(order)) + 0.5) / max(len(order), 1)
            slices = np.arange(len(quantiles)) + 0.5
            values[filled] = np.interp(places * len(quantiles), slices, quantiles)
        X[:, self.at] = np.where(states < self._blank, values, np.nan)
        if self.column.special:
            X[:, self.at + 1] = (states - self._blank).clip(0)
        return X


def watched_columns(model: DeployedModel) -> list[Watched]:
    found, at = [], 0
    for column in model.schema.columns:
        others = [column.missing, *(code.count for code in column.special)]
        levels = [level.count for level in column.levels]
        levels += [sum(level.count for level in column.pooled)] if column.pooled else []
        states = np.array([*(levels or [max(model.schema.rows - sum(others), 1)]), *others], float)
        spread = None
        if column.profile is not None:
            numbers = model.profile.numbers if model.profile else {}
            spread = numbers.get(column.name) or _spread_from_schema(column, states[0])
        found.append(Watched(column, at, states, spread))
        at += len(column.features)
    return found


def _spread_from_schema(column: Column, rows: float) -> Spread:
    """A model without a profile still has a few quantiles, for the guards."""
    profile = column.profile
    assert profile is not None
    below = {profile.quantiles[at]: profile.at_most[at] for at in map(SHARES.index, _OLD_SHARES)}
    cuts = sorted(cut for cut, share in below.items() if share < 1)
    counts = np.diff([0, *(below[cut] for cut in cuts), 1]).clip(0) * min(rows, _OLD_SAMPLE)
    middles = np.interp((np.arange(50) + 0.5) / 50, SHARES, profile.quantiles)
    return Spread(cuts, np.rint(counts).astype(int).tolist(), middles.tolist())

"""Poses a folder's sample and held-out rows as a study, and fits its choice on all other rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from msgspec import structs

from foldwise.core.convergence import collect_unconverged
from foldwise.core.findings import Finding, finding
from foldwise.errors import InputError, listing
from foldwise.families.base.passes import Batch
from foldwise.study.assess.protocol import Assessment
from foldwise.study.choose.finishing import finish
from foldwise.study.large.file_passes import Census, FilePasses, TrainingRows, take_census
from foldwise.study.large.holding_out import HoldOut, place_cut
from foldwise.study.settings import Settings
from foldwise.study.summary import Summary
from foldwise.study.tables import Tables, read_tables
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.read.folder import Folder
from foldwise.table.read.sampling import chosen_rows, sample
from foldwise.table.typing.target import UnknownClassError


@dataclass(frozen=True)
class LargeTable:
    folder: Folder
    tables: Tables  # The training table is the sample.
    training: TrainingRows
    census: Census
    fitted: dict[str, bool]  # For each saved model, whether it was fitted on every training row.

    @classmethod
    def read(
        cls, folder: Folder, test: Any, options: ReadOptions, roles: Roles, settings: Settings
    ) -> Self:
        try:
            return cls._read(folder, test, options, roles, settings)
        except UnknownClassError as error:
            raise InputError(
                f"The classes of a large folder are learned from a sample, which lacks one. {error}"
            ) from None

    @classmethod
    def _read(
        cls, folder: Folder, test: Any, options: ReadOptions, roles: Roles, settings: Settings
    ) -> Self:
        drawn, is_own_test = sample(folder, settings.seed), test is None
        rule = HoldOut(roles.resolve(drawn.frame.columns, drawn.name, None), options, settings.seed)
        if is_own_test:
            rule = place_cut(rule, folder, drawn)
            drawn = drawn.select_rows(np.flatnonzero(rule.is_training(drawn, drawn.lines)))
            if not drawn.frame.height:
                raise InputError(
                    "Every group also has rows at later times, so no split can keep groups "
                    "together and test on later rows. Give either --group or --time."
                )
            test = replace(chosen_rows(folder, rule.is_tested), digest=drawn.digest)
        tables = read_tables(drawn, test, options, roles, settings, is_own_test)
        dataset = replace(tables.dataset, rows=drawn.lines[tables.dataset.rows] - 1)
        del drawn, test
        mean_weight = 1.0 if dataset.weights is None else float(dataset.weights.mean())
        training = TrainingRows(tables.schema, rule, mean_weight)
        tables = replace(tables, dataset=dataset)
        return cls(folder, tables, training, take_census(folder, training), {})

    def refitted(self, assessment: Assessment) -> Assessment:
        """As it is, for a family that cannot be fitted by passes."""
        problem, selection, trained = (
            self.tables.problem,
            assessment.selection,
            assessment.shipped.trained,
        )
        estimator, family = None, trained.family
        if family.refit is not None:
            rows = Batch(trained.encoding.transform(problem.X), problem.y, problem.weights)
            passes = FilePasses(
                self.folder, self.training, trained.encoding, rows, self.census.training
            )
            with collect_unconverged() as unconverged:
                estimator = family.refit(trained.estimator, passes)
        self.fitted[family.name] = estimator is not None
        if estimator is None:
            return assessment
        trained = replace(trained, estimator=estimator, converged=not unconverged)
        shipped = finish(trained, None, problem, np.arange(len(problem.y)), exact=True)
        rule = selection.rule(shipped, problem)
        outputs = shipped.outputs(assessment.test_problem.X, assessment.rows)
        decided = None if rule is None else rule.decide(outputs)
        return replace(assessment, shipped=shipped, rule=rule, outputs=outputs, decided=decided)

    def findings(self) -> Iterator[Finding]:
        sizes: dict[str, Any] = {"sample": len(self.tables.problem.y), "rows": self.census.training}
        yield finding("study.large-table", "info", **sizes)
        for model, is_whole in self.fitted.items():
            entry = "fitted-on-all" if is_whole else "fitted-on-sample"
            yield finding(f"study.{entry}", "info" if is_whole else "warning", model=model, **sizes)
        if (share := self.training.hold_out.tested_share) < 1:
            yield finding("study.partly-tested", "info", share=share)
        if self.census.unknown:
            yield finding("study.beyond-sample", "warning", columns=listing(self.census.unknown))

    def described(self, summary: Summary) -> Summary:
        """With the whole folder's counts in place of the sample's."""
        protocol = structs.replace(summary.protocol, sample=summary.rows)
        if self.training.hold_out.cut is not None:
            protocol = structs.replace(protocol, kind="holdout", table=None)
        counts = self.census.classes.tolist()
        class_rows = counts if summary.classes else []
        return structs.replace(summary, rows=sum(counts), class_rows=class_rows, protocol=protocol)

"""A model for people: IF/THEN rules, a scorecard, or a Graphviz graph."""

from collections.abc import Iterator, Sequence

import msgspec

from foldwise.core.terminal import amount_text, terminal_text
from foldwise.errors import InputError
from foldwise.export.rules.document import Component, LeafRule, rules_document
from foldwise.export.rules.scorecard import scorecard_lines, whole_points_lines
from foldwise.families.tree.fitted.graph import dot_source, node_colors
from foldwise.families.tree.fitted.routing import shares_rows
from foldwise.families.tree.fitted.rules import number_text
from foldwise.messages import Language, text
from foldwise.model.deployed import DeployedModel

_MOST_CLASSES_SHOWN = 4


def model_rules(model: DeployedModel, json: bool = False, keywords: Language = "en") -> str:
    """IF and THEN stay English unless another language is asked for, since programs read them."""
    document, lang = rules_document(model), model.lang
    if json:
        return msgspec.json.format(msgspec.json.encode(document)).decode() + "\n"
    lines = [text("export.title", lang, model=model.name, target=document.target)]
    lines += _decision(model)
    for column, pool in document.new_levels.items():
        lines.append(text("export.new-is-rare", lang, column=column, pool=pool))
    card = document.scorecard
    if document.rules or (card and card.pairs) or document.components:  # They may name codes.
        for amount, code in (each.features for each in model.schema.columns if each.special):
            names = {"column": amount.name, "feature": code.name, "codes": ", ".join(amount.codes)}
            lines.append(text("export.special", lang, **names))
    if document.card:
        lines += whole_points_lines(document.card, lang)
    elif document.scorecard:
        lines += scorecard_lines(model, document.scorecard)
    else:
        is_shared = shares_rows(model.form.as_tree())
        lines.append(text("export.shared-way" if is_shared else "export.default-way", lang))
        for number, rule in enumerate(document.rules, start=1):
            lines += _rule_lines(model, number, rule, keywords)
    if document.components:
        lines += ["", text("export.components", lang), *map(_formula, document.components)]
    # A line break in a name must not look like a new line of the rules.
    return "".join(f"{terminal_text(line)}\n" for line in lines)


def model_dot(model: DeployedModel) -> str:
    if not model.form.can("as_tree"):
        raise InputError(
            f'--to dot draws a tree, and this model is "{model.name}". Fit again with --model tree.'
        )
    tree, levels = model.form.as_tree(), model.schema.target.levels
    decided = model.rule.decide(tree.estimate) if model.rule else None
    labels = []
    for node, estimate in enumerate(tree.estimate.tolist()):
        if decided is None:
            lines = [amount_text(estimate[0])]
        else:
            lines = [levels[decided[node]].name, *_probabilities(model, estimate)]
        labels.append("\n".join([*lines, text("export.rows", model.lang, count=tree.rows[node])]))
    inputs = model.encoding.describe(model.schema.features)
    return dot_source(tree, inputs, labels, node_colors(tree), lang=model.lang)


def _decision(model: DeployedModel) -> list[str]:
    rule, lang = model.rule, model.lang
    if rule is None:
        return []
    if rule.threshold is None or rule.positive is None:
        return [text("export.least-cost" if rule.costs else "export.most-probable", lang)]
    label = model.schema.target.levels[rule.positive].name
    return [text("export.cut-off", lang, label=label, threshold=number_text(rule.threshold))]


def _probabilities(model: DeployedModel, estimate: Sequence[float]) -> list[str]:
    """The probability of the positive class, or of the few likeliest classes."""
    likeliest = sorted(range(len(estimate)), key=lambda position: -estimate[position])
    shown = likeliest[:_MOST_CLASSES_SHOWN] if model.positive is None else [model.positive]
    return [f"p_{model.schema.target.levels[at].name} = {estimate[at]:.4g}" for at in shown]


def _rule_lines(
    model: DeployedModel, number: int, rule: LeafRule, keywords: Language
) -> Iterator[str]:
    yield ""
    yield text("export.rule", model.lang, number=number, count=rule.rows)
    conditions = [each["text"] for each in rule.conditions] or [text("export.any-row", model.lang)]
    first, further, then = (text(f"export.{word}", keywords) for word in ("if", "and", "then"))
    yield f"  {first} {conditions[0]}"
    yield from (f"  {further} {condition}" for condition in conditions[1:])
    target = model.schema.target
    if rule.probabilities is None:
        yield f"  {then} {target.name} = {amount_text(float(rule.prediction))}"
    else:
        label = target.levels[target.labels.index(rule.prediction)].name
        shares = ", ".join(_probabilities(model, rule.probabilities))
        yield f"  {then} {target.name} = {label} ({shares})"


def _formula(component: Component) -> str:
    terms = (
        f" {'-' if weight < 0 else '+'} {abs(weight):.8g} * {name} "
        f"[{number_text(component.blank[name])}]"
        for name, weight in component.weights.items()
    )
    return f"  {component.name} = {component.constant:.8g}{''.join(terms)}"

"""From a Chinese table to a tree's rules, and from its leaves to probabilities.

The table is invented: none of its films, reviews or figures is real. Its columns are 片名 (title),
类型 (genre), 口碑 (reviews), 宣传费 (advertising spend) and 卖座 (a hit: 是 yes, 否 no).
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from foldwise import DecisionTreeClassifier, export_text

# The picture uses the English words, since many machines have no Chinese font.
REVIEWS = {"差": "poor", "中": "fair", "好": "good"}

# As text, the reviews would sort 中, 好, 差. An Enum gives their true order, so the tree cuts them
# like a number: no split sets poor and good against fair. The genre has no order, and stays text.
ordered = pl.col("口碑").cast(pl.Enum(list(REVIEWS)))
table = Path(__file__).with_name("films-invented-gbk.csv")
films = pl.read_csv(table, encoding="gbk").with_columns(ordered)
X, y = films.select("类型", "口碑", "宣传费"), films["卖座"]

tree = DecisionTreeClassifier(max_leaf_nodes=4).fit(X, y)
print(f"The rules of {len(films)} invented films. 是 is a hit, and 否 is not.")
print(export_text(tree))

# A film's probability is the share of hits in its leaf, so a few films can claim certainty.
# Shrinkage keeps the rules, and pulls each leaf toward the nodes above it.
careful = DecisionTreeClassifier(max_leaf_nodes=4, shrinkage=10).fit(X, y)
hit = list(tree.classes_).index("是")
upcoming = pl.DataFrame(
    {"类型": "喜剧", "口碑": ["差", "中", "中", "好"], "宣传费": [1500, 500, 1500, 500]}
).with_columns(ordered)
forecast = upcoming.with_columns(
    prediction=tree.predict(upcoming),
    p_hit=tree.predict_proba(upcoming)[:, hit],
    p_hit_shrunk=careful.predict_proba(upcoming)[:, hit],
)
print("Four new comedies:")
with pl.Config(float_precision=2, tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True):
    print(forecast)

spends = np.arange(0, 2101, 5)
grid = pl.DataFrame({"类型": "喜剧", "口碑": list(REVIEWS)}).with_columns(ordered)
grid = grid.join(pl.DataFrame({"宣传费": spends}), how="cross", maintain_order="left_right")
figure, panels = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
titles = ("The share of hits in each leaf", "The same leaves, with shrinkage")
for panel, model, title in zip(panels, (tree, careful), titles, strict=True):
    chances = model.predict_proba(grid)[:, hit]
    shading = panel.pcolormesh(
        spends, range(3), chances.reshape(3, -1), cmap="RdBu", vmin=0, vmax=1, alpha=0.6
    )
    for label, name, fill in (("是", "a hit", "black"), ("否", "not a hit", "white")):
        shown = films.filter(y == label)
        height = shown["口碑"].to_physical().to_numpy() - (0.1 if label == "是" else 0.25)
        panel.scatter(shown["宣传费"], height, color=fill, edgecolor="black", label=name)
    leaves = grid.with_columns(leaf=model.apply(grid), chance=chances)
    middles = leaves.group_by("leaf").agg(
        pl.col("宣传费").mean(), pl.col("口碑").to_physical().mean(), pl.first("chance")
    )
    for _, spend, level, chance in middles.iter_rows():
        panel.text(spend, level + 0.15, f"{chance:.0%}", ha="center", size=14)
    panel.set(title=title, xlabel="Advertising spend")
panels[0].set(ylabel="Reviews", yticks=range(3), yticklabels=REVIEWS.values())
figure.colorbar(shading, label="Probability of a hit")
figure.legend(handles=panels[0].collections[1:], loc="outside lower center", ncols=2)
figure.suptitle(f"{len(films)} invented films")
figure.savefig("films.png")
print("\nSaved films.png")

"""A tree draws a slanted boundary as a staircase. PCA and an oblique tree are two ways out."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from foldwise import DecisionTreeClassifier, ObliqueTreeClassifier, export_text

TRAINING_ROWS, TEST_ROWS = 300, 5000


def rotated(points, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ [[cos, sin], [-sin, cos]]


# In both clouds the class is the side of a line at 45 degrees. PCA turns a cloud onto its own
# axes and never sees the classes, so it helps only if the boundary lies along one of those axes.
cloud = np.random.default_rng(0).uniform([-3, -1.2], [3, 1.2], (TRAINING_ROWS + TEST_ROWS, 2))
clouds = {"Cloud along the boundary": rotated(cloud, 45), "Cloud askew to it": rotated(cloud, 10)}

plt.style.use("tableau-colorblind10")
figure, rows = plt.subplots(2, 3, figsize=(10, 7), layout="constrained")
across, up = np.meshgrid(*[np.linspace(-3.2, 3.2, 400)] * 2)
plane = np.column_stack([across.ravel(), up.ravel()])
results = {}
for (cloud_name, X), panels in zip(clouds.items(), rows, strict=True):
    y = X[:, 1] > X[:, 0]
    X_train, X_test = np.split(X, [TRAINING_ROWS])
    y_train, y_test = np.split(y, [TRAINING_ROWS])
    models = {
        "Tree": make_pipeline(DecisionTreeClassifier()),
        "PCA, then tree": make_pipeline(PCA(), DecisionTreeClassifier()),
        "Oblique tree": make_pipeline(ObliqueTreeClassifier()),
    }
    print(cloud_name)
    for (name, model), panel in zip(models.items(), panels, strict=True):
        model.fit(X_train, y_train)
        leaves, accuracy = model[-1].get_n_leaves(), model.score(X_test, y_test)
        results[cloud_name, name] = leaves, accuracy
        print(f"  {name:<15}{leaves:3} leaves, {accuracy:.1%} right on new points")

        side = model.predict(plane).reshape(across.shape).astype(float)
        panel.contourf(across, up, side, [-1, 0.5, 2], colors=["C0", "C1"], alpha=0.15)
        panel.contour(across, up, side, [0.5], colors="black", linewidths=1)
        panel.scatter(*X_train.T, c=y_train, cmap=ListedColormap(["C0", "C1"]), s=9, linewidths=0)
        title = f"{name}\n{leaves} leaves, {accuracy:.1%} right"
        panel.set(title=title, aspect="equal", xticks=[], yticks=[])
    panels[0].set_ylabel(cloud_name, size="large")

print("\nAn oblique tree splits on a weighted sum of the columns, and chooses it by the classes:")
print(export_text(models["Oblique tree"][-1], feature_names=["across", "up"]))
figure.savefig("staircase.png", dpi=80)
print("Saved staircase.png")

"""Gradient descent on iris: the loss curve, and three links from a score to an answer."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from foldwise import LogisticRegression, metrics

# The first 100 rows hold two species: setosa (0) and versicolor (1).
X, y = load_iris(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(
    X[:100], y[:100], test_size=0.2, random_state=2021
)

# One step size must suit every column, so standardise them, by the training rows alone.
scaler = StandardScaler().fit(X_train)
X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)

# Each step is: weights -= learning_rate * gradient. A plane separates these species, so without
# the ridge penalty, alpha, the weights would grow for ever.
descents = {
    rate: LogisticRegression(solver="gd", learning_rate=rate, alpha=1).fit(X_train, y_train)
    for rate in (0.1, 0.5, 2.5)
}
newton = LogisticRegression(alpha=1).fit(X_train, y_train)

print("A larger step reaches the same minimum sooner, as long as it does not overshoot.")
for rate, descent in descents.items():
    first, last = descent.loss_curve_[[0, -1]]
    print(f"  learning rate {rate}: loss {first:.4f} to {last:.4f} in {descent.n_iter_[0]} steps")
model = descents[0.5]
print("  weights by gradient descent:", model.coef_[0].round(2))
print("  weights by Newton's method: ", newton.coef_[0].round(2))

# A linear model scores a flower by z = weights . x + intercept. A link turns z into an answer.
scores = model.decision_function(X_test)
links = {
    "Identity: a number": lambda z: z,
    "Sign: a class": np.sign,
    "Sigmoid: a probability": lambda z: 1 / (1 + np.exp(-z)),
}
print("\nFour held-out flowers under each link (versicolor is positive):")
for name, link in links.items():
    print(f"  {name:<24}" + "".join(f"{answer:7.2f}" for answer in link(scores[:4])))
accuracy = metrics.accuracy_score(y_test, model.predict(X_test))
print(f"Accuracy on the {len(y_test)} held-out flowers: {accuracy:.0%}")

plt.style.use("tableau-colorblind10")
figure, panels = plt.subplot_mosaic([["loss"] * 3, [*links]], figsize=(10, 6), layout="constrained")
for (rate, descent), shade in zip(descents.items(), ("0.7", "0.4", "0"), strict=True):
    panels["loss"].plot(descent.loss_curve_[:101], color=shade, label=f"learning rate {rate}")
panels["loss"].set(title="The first 100 steps", xlabel="Step", ylabel="Penalised mean log loss")
panels["loss"].legend()

z = np.linspace(-7, 7, 600)
for name, link in links.items():
    panels[name].plot(z, link(z), color="0.7", zorder=0)
    for label, (species, marker) in enumerate([("setosa", "o"), ("versicolor", "^")]):
        held_out = scores[y_test == label]
        panels[name].scatter(held_out, link(held_out), marker=marker, label=species)
    panels[name].set(title=name, xlabel="Score z")
panels["Identity: a number"].legend(title="Held-out flowers")
figure.savefig("gradient_descent.png")
print("\nSaved gradient_descent.png")

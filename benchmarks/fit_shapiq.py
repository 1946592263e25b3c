"""Runs shapiq and two regressions on a folder of functions, then the fit benchmark beside them.

usage: fit_shapiq.py [data folder]

The folder holds tables/*.f64, networks/*.mlp and spectra/tree-*.terms. Without one, this trains
fresh models on scikit-learn's own data, so that the figures come from functions that played no
part in the design.
"""

import itertools
import logging
import math
import os
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import lightgbm
import numpy as np
import shapiq
import threadpoolctl
from numpy.typing import NDArray
from scipy.special import expit
from sklearn import datasets, ensemble, linear_model, neural_network, preprocessing

Array: TypeAlias = NDArray[Any]
Function: TypeAlias = Callable[[Array], Array]
Terms: TypeAlias = dict[frozenset[int], float]

ACTIVATIONS: dict[str, Function] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": expit,
    "identity": lambda x: x,
}


def all_masks(n: int) -> Array:
    return (np.arange(2**n)[:, None] >> np.arange(n)) & 1 == 1


def write_network(path: Path, model: Any, row: Array) -> None:
    """An absent feature takes the mean, which is 0, so the row folds into the first layer."""
    weights = [model.coefs_[0] * row[:, None], *model.coefs_[1:]]
    last = "sigmoid" if model.out_activation_ == "logistic" else "identity"
    names = [model.activation] * (len(weights) - 1) + [last]
    with path.open("w") as file:
        print("mlp", len(weights), file=file)
        for matrix, bias, name in zip(weights, model.intercepts_, names, strict=True):
            print(*matrix.shape, name, file=file)
            np.savetxt(file, np.column_stack([bias, matrix.T]), fmt="%.7g")


def tree_terms(tree: Any, node: int, row: Array) -> Terms:
    """The Möbius terms of a subtree, where an absent feature is 0."""
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return {frozenset(): float(tree.value[node, 0, 0])}
    feature, threshold = int(tree.feature[node]), tree.threshold[node]
    present, absent = (left if x <= threshold else right for x in (row[feature], 0))
    base = tree_terms(tree, absent, row)
    if present == absent:
        return base
    terms = defaultdict(float, base)
    for sign, branch in ((1, tree_terms(tree, present, row)), (-1, base)):
        for features, value in branch.items():
            terms[features | {feature}] += sign * value
    return terms


def write_trees(path: Path, model: Any, row: Array) -> None:
    terms: Terms = defaultdict(float)
    for estimator in np.ravel(model.estimators_):
        for features, value in tree_terms(estimator.tree_, 0, row).items():
            terms[features] += value
    lines = [" ".join(map(str, [v, *sorted(k)])) for k, v in terms.items() if abs(v) > 1e-12]
    path.write_text("\n".join([f"n {len(row)}", *lines, ""]))


def train(folder: Path) -> None:
    for name in ("tables", "networks", "spectra"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    digits, labels = datasets.load_digits(return_X_y=True)
    digits = preprocessing.scale(digits)
    wine, kinds = datasets.load_wine(return_X_y=True)
    wine = preprocessing.scale(wine)
    waves, heights = datasets.make_friedman1(2000, 40, random_state=0)
    waves, heights = preprocessing.scale(waves), preprocessing.scale(heights)
    blobs, sides = datasets.make_classification(2000, 120, n_informative=40, random_state=0)
    blobs = preprocessing.scale(blobs)

    def network(kind: Any, x: Array, y: Array, **settings: Any) -> Any:
        return kind(hidden_layer_sizes=(48, 24), max_iter=80, random_state=0, **settings).fit(x, y)

    classifier, regressor = neural_network.MLPClassifier, neural_network.MLPRegressor
    odd = network(classifier, digits, labels % 2)
    write_network(folder / "networks/digits-odd.mlp", odd, digits[9])
    value = network(regressor, digits, labels, activation="tanh")
    write_network(folder / "networks/digits-value.mlp", value, digits[8])
    write_network(folder / "networks/friedman.mlp", network(regressor, waves, heights), waves[1])
    write_network(folder / "networks/blobs.mlp", network(classifier, blobs, sides), blobs[2])

    boosting, forest = ensemble.GradientBoostingRegressor, ensemble.RandomForestRegressor
    for name, model, x, y in (
        ("digits-boosting", boosting(max_depth=5, max_features=16), digits, labels),
        ("digits-forest", forest(60, max_depth=9, max_features=16), digits, labels % 2),
        ("blobs-boosting", boosting(max_depth=5, max_features=20), blobs, sides),
    ):
        model.set_params(random_state=0).fit(x, y)
        write_trees(folder / f"spectra/tree-{name}.terms", model, x[5])

    patches = all_masks(16).reshape(-1, 4, 4).repeat(2, 1).repeat(2, 2).reshape(-1, 64)
    ten = network(classifier, digits, labels)
    ten.predict_proba(patches * digits[5])[:, labels[5]].tofile(folder / "tables/patches.f64")
    swapped = np.where(patches, digits[3], digits[4])
    odd.predict_proba(swapped)[:, 1].tofile(folder / "tables/swapped.f64")
    voters = ensemble.RandomForestClassifier(random_state=0).fit(wine, kinds)
    mixed = np.where(all_masks(13), wine[70], wine[160])
    voters.predict_proba(mixed)[:, 1].tofile(folder / "tables/wine.f64")


def read_network(path: Path) -> tuple[int, Function]:
    words = iter(path.read_text().split()[2:])
    layers = []
    for inputs in map(int, words):
        outputs, activation = int(next(words)), ACTIVATIONS[next(words)]
        numbers = np.array(list(itertools.islice(words, outputs * (inputs + 1))), dtype=float)
        layers.append((numbers.reshape(outputs, -1), activation))

    def f(x: Array) -> Array:
        for matrix, activation in layers:
            x = activation(matrix[:, 0] + x @ matrix[:, 1:].T)
        return x[:, 0]

    return layers[0][0].shape[1] - 1, f


def from_terms(terms: list[tuple[list[int], float]]) -> Function:
    def f(masks: Array) -> Array:
        columns = np.ascontiguousarray(masks.T)
        total = np.zeros(len(masks))
        for features, value in terms:
            total += value * columns[features].all(axis=0)
        return total

    return f


def from_table(table: Array, n: int) -> Function:
    return lambda masks: table[masks @ (1 << np.arange(n))]


def functions(folder: Path) -> Iterator[tuple[Path, int, Function, tuple[int, ...]]]:
    for path in sorted(folder.glob("tables/*.f64")):
        table = np.fromfile(path)
        n = len(table).bit_length() - 1
        yield path, n, from_table(table, n), (256, 512)
    for path in sorted(folder.glob("networks/*.mlp")):
        yield path, *read_network(path), (1024, 2048)
    for path in sorted(folder.glob("spectra/tree-*.terms")):
        header, *lines = (line.split() for line in path.read_text().splitlines())
        terms = [(list(map(int, line[1:])), float(line[0])) for line in lines]
        yield path, int(header[1]), from_terms(terms), (1024,)


def regressions(masks: Array, values: Array, test: Array) -> Iterator[Array]:
    """Ridge on single features; then a lasso that adds the pairs of the 100 strongest, and
    for up to 16 features the triples."""
    ridge = linear_model.RidgeCV(np.logspace(-2, 4, 13)).fit(masks, values)
    yield ridge.predict(test)
    strongest = np.argsort(-abs(ridge.coef_))[:100]
    first, second = np.array(list(itertools.combinations(strongest, 2))).T
    triples = list(itertools.combinations(strongest, 3)) if len(strongest) <= 16 else []
    a, b, c = np.array(triples, dtype=int).reshape(-1, 3).T

    def signs(x: Array) -> Array:
        parities = [x, x[:, first] ^ x[:, second], x[:, a] ^ x[:, b] ^ x[:, c]]
        return np.float32(2) * np.hstack(parities) - 1

    lasso = linear_model.LassoCV(eps=3e-3, alphas=15, cv=3, tol=1e-3, max_iter=300).fit(
        signs(masks), values
    )
    yield np.concatenate([lasso.predict(signs(part)) for part in np.array_split(test, 16)])


def proxy_spex(f: Function, n: int, budget: int, *, tuned: bool) -> tuple[Function, float]:
    """Its spectrum, and its CPU time outside f."""
    inside = 0.0

    def game(masks: Array) -> Array:
        nonlocal inside
        inside -= time.process_time()
        values = f(masks)
        inside += time.process_time()
        return values

    terms: list[tuple[list[int], float]] = []
    method = shapiq.approximator.ProxySPEX(n=n, hpo=tuned, random_state=0)
    convert = method.fourier_to_moebius

    def keep(fourier: Any) -> Any:  # Its result holds an index of order 2, not the terms.
        moebius = convert(fourier)
        terms.extend((list(features), value) for features, value in moebius.items())
        return moebius

    method.fourier_to_moebius = keep
    start = time.process_time()
    method.approximate(budget, game)
    return from_terms(terms), time.process_time() - start - inside


def shapley_errors(f: Function, n: int, budget: int) -> Iterator[float]:
    masks = all_masks(n)
    shares = np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)] + [0])
    sizes = masks.sum(axis=1, keepdims=True)
    exact = f(masks) @ np.where(masks, shares[sizes - 1], -shares[sizes])
    for method in (
        shapiq.approximator.KernelSHAP(n=n, random_state=0),
        shapiq.approximator.ProxySHAP(n=n, max_order=1, index="SV", random_state=0),
    ):
        ours = method.approximate(budget, f).get_n_order_values(1)
        yield float(np.sum((ours - exact) ** 2) / np.sum(exact**2))


def measure(folder: Path) -> Iterator[list[object]]:
    errors = ["linear", "lasso", "proxyspex", "proxyspex_tuned"]
    yield ["file", "budget", *errors, "seconds", "shapley_kernelshap", "shapley_proxyshap"]
    random = np.random.default_rng(0)
    for path, n, f, budgets in functions(folder):
        is_table = path.suffix == ".f64"
        test = all_masks(n) if is_table else random.random((20_000, n)) < 0.5
        truth = f(test)
        for budget in budgets:
            masks = random.random((budget, n)) < 0.5
            quick, _ = proxy_spex(f, n, budget, tuned=False)
            tuned, seconds = proxy_spex(f, n, budget, tuned=True)
            fits = [*regressions(masks, f(masks), test), quick(test), tuned(test)]
            missed = [np.mean((fit - truth) ** 2) / truth.var() for fit in fits]
            values = shapley_errors(f, n, budget) if is_table else ["nan"] * 2
            yield [path.name, budget, *missed, seconds, *values]


def quieten() -> None:
    warnings.simplefilter("ignore")
    # One thread, as the library uses: idle threads spin, which would inflate the peer's CPU time.
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    threadpoolctl.threadpool_limits(1)
    lightgbm.register_logger(logging.getLogger("lightgbm"), warning_method_name="info")


def main() -> None:
    quieten()
    cache = Path(os.environ["MOBIUS_CACHE"]) / "fit"
    cache.mkdir(parents=True, exist_ok=True)
    folder = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else cache
    if folder == cache:
        train(folder)
    peers = cache / "peers.tsv"
    peers.write_text("".join("\t".join(map(str, row)) + "\n" for row in measure(folder)))
    subprocess.run([os.environ["MOBIUS_DEV"], "bench", "fit", folder, peers], check=True)


if __name__ == "__main__":
    main()

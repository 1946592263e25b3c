"""Runs shapiq's estimators on fresh networks and games, then the Shapley benchmark beside them.

usage: shapley_shapiq.py [seeds]

The networks are trained on scikit-learn's own data, and the games are generated, so that the
figures come from functions that played no part in the design.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from fit_shapiq import Array, Function, quieten, read_network, write_network
from shapiq import approximator
from sklearn import datasets, neural_network, preprocessing

BUDGETS = (1024, 4096, 16384)
PAIRED_FEATURES = 30  # Pairs are compared on the networks with this many features.


def train(folder: Path) -> None:
    classifier, regressor = neural_network.MLPClassifier, neural_network.MLPRegressor
    digits, labels = datasets.load_digits(return_X_y=True)
    tumours, benign = datasets.load_breast_cancer(return_X_y=True)
    waves, heights = datasets.make_friedman1(2000, PAIRED_FEATURES, random_state=0)
    blobs, sides = datasets.make_classification(3000, 120, n_informative=40, random_state=0)
    clusters, kinds = datasets.make_classification(3000, 30, n_informative=20, random_state=1)
    folder.mkdir(parents=True, exist_ok=True)
    for name, kind, activation, x, y in (
        ("blobs", classifier, "relu", blobs, sides),
        ("clusters", classifier, "relu", clusters, kinds),
        ("digits-odd", classifier, "relu", digits, labels % 2),
        ("digits-value", regressor, "tanh", digits, preprocessing.scale(labels)),
        ("friedman", regressor, "relu", waves, preprocessing.scale(heights)),
        ("tumours", classifier, "tanh", tumours, benign),
    ):
        rows = preprocessing.scale(x)
        model = kind(
            hidden_layer_sizes=(48, 24), activation=activation, max_iter=80, random_state=0
        )
        write_network(folder / f"{name}.mlp", model.fit(rows, y), rows[21])


def reference(f: Function, n: int, *, with_pairs: bool) -> tuple[Array, Array]:
    """Shapley values and pairs, by their sums over the sizes, from millions of masks. What has been
    found so far is taken out of each batch, so that only the rest has a sampling error."""
    random = np.random.default_rng(0)
    values, pairs = np.zeros(n), np.zeros((n, n))
    exact = [np.zeros((1, n)), np.eye(n)]
    for batch in range(1, 65 if with_pairs else 33):
        sizes = [*exact]
        for size in range(2, n // 2 + 1):
            masks = np.tile(np.arange(n) < size, (2**17 // n, 1))
            sizes.append(random.permuted(masks, axis=1).astype(float))
        # The first batches serve only as a start.
        rate = 1 / max(1, batch - 2)
        value_step, pair_step = np.zeros(n), np.zeros((n, n))
        for x in (*sizes, *(1 - x for x in sizes if 2 * x[0].sum() < n)):
            s, signs = x[0].sum(), x - 0.5
            left = f(x) - x @ values - np.sum(signs @ pairs * signs, axis=1) / 2
            left = (left - (left.mean() if 2 <= s <= n - 2 else 0)) / len(x)
            value_step += left @ x / max(s, 1) - left @ (1 - x) / max(n - s, 1)
            if with_pairs:
                held, lacked = x.T * left, (1 - x).T * left
                pair_step += n * held @ x / max(s * (s - 1), 1)
                pair_step -= n * (held @ (1 - x) + lacked @ x) / max(s * (n - s), 1)
                pair_step += n * lacked @ (1 - x) / max((n - s) * (n - s - 1), 1)
        np.fill_diagonal(pair_step, 0)
        values, pairs = values + rate * value_step, pairs + rate * pair_step
    return values, pairs[np.tril_indices(n, -1)]


def read_game(about: dict[str, Any]) -> Function:
    if about["kind"] == "total":
        values, weights = np.array(about["values"]), np.array(about["weights"])
        return lambda x: values[x @ weights - about["least"]]
    if about["kind"] == "cover":
        parts = list(zip(about["sets"], about["worth"], strict=True))
        return lambda x: np.sum([worth * x[:, held].any(axis=1) for held, worth in parts], axis=0)

    def neighbours(x: Array) -> Array:
        ranked = x[:, about["orders"]]
        nearest = ranked & (np.cumsum(ranked, axis=2) <= about["k"])
        return np.sum(nearest * np.array(about["right"]), axis=2).mean(axis=1) / about["k"]

    return neighbours


def functions(folder: Path) -> Iterator[tuple[Path, Function, Array, Array | None]]:
    for path in sorted(folder.glob("networks/*.mlp")):
        n, f = read_network(path)
        values, pairs = reference(f, n, with_pairs=n == PAIRED_FEATURES)
        np.savetxt(path.with_suffix(".shapley"), values)
        if n == PAIRED_FEATURES:
            np.savetxt(path.with_suffix(".pairs"), pairs)
        yield path, f, values, pairs if n == PAIRED_FEATURES else None
    for path in sorted(folder.glob("coalitions/*.json")):
        about = json.loads(path.read_text())
        yield path, read_game(about), np.array(about["shapley"]), None


def random_orders(f: Function, n: int, budget: int, seed: int) -> Array:
    """Each order is also walked in reverse."""
    random = np.random.default_rng(seed)
    steps = []
    for _ in range(max(1, budget // (2 * n))):
        ranks = random.permutation(n)
        for order in (ranks, n - 1 - ranks):
            steps.append(np.diff(f(order < np.arange(n + 1)[:, None]))[order])
    return np.mean(steps, axis=0)


def relative_error(estimates: list[Array], truth: Array) -> float:
    return float(np.mean(np.square(np.array(estimates) - truth)) / np.mean(truth**2))


def measure(folder: Path, seeds: range) -> Iterator[list[object]]:
    peers = ["permutations", "leverageshap", "oddshap", "regressionmsr"]
    yield ["file", "budget", *peers, "seconds", "proxyshap_pairs"]
    for path, f, values, pairs in functions(folder):
        n = len(values)
        for budget in BUDGETS:
            errors = [relative_error([random_orders(f, n, budget, s) for s in seeds], values)]
            start = time.process_time()
            for methods in (
                [approximator.LeverageSHAP(n, random_state=s) for s in seeds],
                [approximator.OddSHAP(n, random_state=s) for s in seeds],
                [approximator.RegressionMSR(n, "SV", random_state=s) for s in seeds],
            ):
                found = [m.approximate(budget, f).get_n_order_values(1) for m in methods]
                errors.append(relative_error(found, values))
            errors.append((time.process_time() - start) / len(seeds))
            if pairs is not None:
                proxies = [approximator.ProxySHAP(n, index="SII", random_state=s) for s in seeds]
                found = [m.approximate(budget, f).get_n_order_values(2) for m in proxies]
                errors.append(relative_error([x[np.tril_indices(n, -1)] for x in found], pairs))
            yield [path.name, budget, *errors]


def main() -> None:
    quieten()
    seeds = sys.argv[1] if len(sys.argv) > 1 else "3"
    folder = Path(os.environ["MOBIUS_CACHE"]) / "shapley"
    benchmark = [os.environ["MOBIUS_DEV"], "bench", "shapley"]
    train(folder / "networks")
    subprocess.run([*benchmark, "--write", folder / "coalitions"], check=True)
    peers = folder / "peers.tsv"
    with peers.open("w", buffering=1) as file:
        for row in measure(folder, range(int(seeds))):
            print(*row, sep="\t", file=file)
    subprocess.run([*benchmark, folder, peers, seeds], check=True)


if __name__ == "__main__":
    main()

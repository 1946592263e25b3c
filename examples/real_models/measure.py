"""Asks a model, runs ProxySPEX, and keeps both, so that the analysis can be repeated for free."""

import json
import os
import subprocess
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import models
import numpy as np
import tasks
from numpy.typing import NDArray

Masks: TypeAlias = NDArray[np.bool_]
Values: TypeAlias = NDArray[np.float64]
Terms = dict[tuple[int, ...], float]


@dataclass
class Samples:
    masks: Masks
    values: Values


@dataclass
class Measured:
    folder: Path
    train: Samples
    test: Samples
    proxyspex: Terms


def program(*arguments: object) -> None:
    path = Path(os.environ["MOBIUS_EXAMPLE_BIN"]) / "real_models"
    subprocess.run([path, *map(str, arguments)], check=True)


def read_samples(path: Path) -> Samples:
    content = json.loads(path.read_text())
    masks = np.array([[bit == "1" for bit in mask] for mask in content["masks"]])
    return Samples(masks, np.array(content["values"]))


def read_terms(path: Path) -> Terms:
    return {tuple(features): value for features, value in json.loads(path.read_text())["terms"]}


def ask(task: Path, masks: Masks, path: Path) -> Values:
    if not path.exists() or not np.array_equal(read_samples(path).masks, masks):
        blank = {
            "format": "mobius.samples",
            "version": 1,
            "n": masks.shape[1],
            "masks": ["".join("01"[int(bit)] for bit in mask) for mask in masks],
            "values": [0] * len(masks),
        }
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(blank))
        program("answer", task, draft)
        draft.rename(path)
    return read_samples(path).values


def run_proxyspex(task: Path, n: int, budget: int, seed: int, folder: Path) -> None:
    """With its defaults, grid search included. It chooses the masks that both methods get."""
    import shapiq

    method = shapiq.ProxySPEX(n=n, index="SV", max_order=1, random_state=seed)
    method.proxy_model.estimator.set_params(n_jobs=1, verbose=-1)
    convert = method.fourier_to_moebius
    terms: Terms = {}

    # Its spectrum is not part of what it returns.
    def keep(fourier: Terms) -> Terms:
        terms.update(convert(fourier))
        return terms

    method.fourier_to_moebius = keep
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        method.approximate(budget, lambda masks: ask(task, masks, folder / "train.json"))
    pairs = [[list(map(int, features)), float(value)] for features, value in terms.items()]
    (folder / "proxyspex.json").write_text(json.dumps({"terms": pairs}))


def unseen_masks(seen: Masks, count: int, seed: int) -> Masks:
    random = np.random.default_rng([seed, 1])
    known = {mask.tobytes() for mask in seen}
    masks: list[Masks] = []
    while len(masks) < count:
        mask: Masks = np.asarray(random.random(seen.shape[1]) < 0.5)
        if mask.tobytes() not in known:
            masks.append(mask)
    return np.array(masks)


def measure(task: tasks.Task, budget: int, held_out: int, seed: int) -> Measured:
    path = tasks.save(task)
    folder = models.cache() / "study" / f"{path.stem}-{budget}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "proxyspex.json").exists():
        run_proxyspex(path, len(task["names"]), budget, seed, folder)
    train = read_samples(folder / "train.json")
    masks = unseen_masks(train.masks, held_out, seed)
    test = Samples(masks, ask(path, masks, folder / "test.json"))
    return Measured(folder, train, test, read_terms(folder / "proxyspex.json"))

"""Checks that the example reads a table as XGBoost reads the same data frame.

The reference is the Shapley formula over all masks, on XGBoost's own predictions.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray

TOLERANCE = 1e-4  # XGBoost sums in single precision


@dataclass
class Case:
    name: str
    model: xgboost.Booster
    rows: pd.DataFrame
    options: tuple[str, ...] = ()
    missing: float = np.nan
    refusal: str = ""


def matrix(rows: pd.DataFrame, missing: float = np.nan) -> xgboost.DMatrix:
    return xgboost.DMatrix(rows, missing=missing, enable_categorical=True)


def cases() -> Iterator[Case]:
    random = np.random.default_rng(0)
    size = 200
    x = random.normal(size=size)
    level = random.integers(1, 5, size)
    town = random.choice(["Århus", "Bern", "NA"], size)
    flag = random.random(size) < 0.5
    target = x * flag + 3 * (level % 2) + 2 * (town == "Bern")

    def train(data: xgboost.DMatrix, **settings: str) -> xgboost.Booster:
        data.set_label(target)
        return xgboost.train({"nthread": 1, **settings}, data, 10)

    plain = pd.DataFrame({"x": x, "level": level, "flag": flag})
    yield Case("True and False", train(matrix(plain)), plain)
    yield Case("a linear model", train(matrix(plain), booster="gblinear"), plain)

    gaps = plain.assign(x=np.where(level % 2 == level[0] % 2, -999, x))
    yield Case("missing=-999", train(matrix(gaps, -999)), gaps, ("--missing=-999",), -999)

    labels = plain.assign(level=pd.Categorical(level), town=pd.Categorical(town))
    labels.loc[1:3, ["level", "town"]] = np.nan
    model = train(matrix(labels))
    yield Case("categories", model, labels)
    yield Case("categories, dart", train(matrix(labels), booster="dart"), labels)
    unseen = labels.assign(town="Oslo")
    yield Case("a new category", model, unseen, refusal='column "town"')

    model = train(xgboost.DMatrix(plain, feature_types=["q", "c", "q"], enable_categorical=True))
    yield Case("categories without labels", model, plain, refusal='column "level"')
    yield Case("categories as codes", model, plain, ("--codes",))


def shapley_values(case: Case) -> NDArray[np.float64]:
    def value(present: tuple[str, ...]) -> float:
        rows = case.rows.copy()
        for name in present:
            rows.loc[:, name] = case.rows[name].iloc[0]
        return float(case.model.predict(matrix(rows, case.missing), output_margin=True).mean())

    names = list(case.rows.columns)
    orders = list(itertools.permutations(names))
    values = np.zeros(len(names))
    for order in orders:
        for place, name in enumerate(order):
            values[names.index(name)] += value(order[: place + 1]) - value(order[:place])
    return values / len(orders)


def passes(program: str, case: Case, folder: Path) -> bool:
    case.model.save_model(folder / "model.json")
    case.rows.to_csv(folder / "rows.csv", index=False)
    command = [program, "model.json", "rows.csv", "--json", *case.options]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if run.returncode != 0 or case.refusal:
        print(f"{case.name}: {run.stderr.strip()}")
        return bool(case.refusal) and case.refusal in run.stderr
    error = np.abs(json.loads(run.stdout)["shapley"] - shapley_values(case)).max()
    print(f"{case.name}: differs from XGBoost by {error:.1e}")
    return bool(error < TOLERANCE)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        failed = [case.name for case in cases() if not passes(sys.argv[1], case, Path(folder))]
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()

"""Checks the example's Shapley values against the shap package's interventional TreeSHAP.

TreeSHAP reads the trees; the example only asks the model for predictions. The models are the
demo's, and two that are trained here on data sets that scikit-learn ships: diabetes (Efron, Hastie,
Johnstone and Tibshirani) and digits (Alpaydin and Kaynak; UCI, CC BY 4.0).
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.datasets import load_diabetes, load_digits

DEMO = Path(__file__).parent.parent / "demo"
ROWS_EXPLAINED = 3
# XGBoost sums leaves in single precision. The error is relative to the largest Shapley value.
TOLERANCE = 1e-4


@dataclass
class Case:
    name: str
    model: xgboost.Booster
    rows: pd.DataFrame
    background: pd.DataFrame
    output: int = 0


def cases() -> Iterator[Case]:
    model = xgboost.Booster(model_file=DEMO / "model.json")
    data = json.loads((DEMO / "rows.json").read_text())
    rows = pd.DataFrame(data["rows"], columns=model.feature_names)
    baseline = pd.DataFrame([data["baseline"]], columns=model.feature_names)
    yield Case("breast cancer", model, rows, baseline)
    yield Case("breast cancer", model, rows, rows[-100:])

    rows, target = load_diabetes(return_X_y=True, as_frame=True)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    model = xgboost.train({"max_depth": 5}, xgboost.DMatrix(rows, target), 50)
    yield Case("diabetes, with missing values", model, rows, rows[-20:])

    rows, target = load_digits(return_X_y=True, as_frame=True)
    settings = {"objective": "multi:softprob", "num_class": 10, "max_depth": 4}
    model = xgboost.train(settings, xgboost.DMatrix(rows.to_numpy(), target), 30)
    yield Case("digits, class 8 of 10, without names", model, rows, rows[-10:], output=8)


def compare(program: str, case: Case, folder: Path) -> bool:
    case.model.save_model(folder / "model.ubj")
    case.rows.to_csv(folder / "rows.csv", index=False)
    case.background.to_csv(folder / "background.csv", index=False)
    command = [program, "model.ubj", "rows.csv", "--background=background.csv", "--json"]
    explainer = shap.TreeExplainer(
        case.model, case.background.to_numpy(np.float32), feature_perturbation="interventional"
    )
    values = explainer.shap_values(case.rows[:ROWS_EXPLAINED].to_numpy(np.float32))
    agree = True
    for row, expected in enumerate(np.atleast_3d(values)[:, :, case.output]):
        choice = [f"--row={row}", f"--output={case.output}"]
        ours = json.loads(subprocess.check_output(command + choice, cwd=folder))
        error = np.abs(ours["shapley"] - expected).max() / np.abs(expected).max()
        print(
            f"| {case.name} | {len(case.background)} | {row} | {ours['status']} | {ours['terms']} "
            f"| {ours['queries']} | {error:.1e} |",
            flush=True,
        )
        agree &= error < TOLERANCE
    return agree


def main() -> None:
    print("\n| model | background rows | row | status | terms | queries | difference from shap |")
    print("|---|---:|---:|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        agreements = [compare(sys.argv[1], case, Path(folder)) for case in cases()]
    if not all(agreements):
        sys.exit(f"Some Shapley values differ from shap's by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()

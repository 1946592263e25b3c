"""Trains the demo's model and writes model.json and rows.json. Needs xgboost and scikit-learn.

Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street; UCI Machine
Learning Repository, CC BY 4.0; scikit-learn's copy.
"""

import json
from pathlib import Path

import numpy as np
import xgboost
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

FOLDER = Path(__file__).parent
CREDIT = (
    "Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street; UCI Machine "
    "Learning Repository, CC BY 4.0; scikit-learn's copy. These rows were held out of training; "
    "the baseline is the median of the training rows."
)


def main() -> None:
    data = load_breast_cancer()
    names = [str(name) for name in data.feature_names]
    malignant = data.target == list(data.target_names).index("malignant")
    train, test, train_labels, test_labels = train_test_split(
        data.data, malignant, stratify=malignant, random_state=0
    )

    # A base score of 0.5 is 0 in log-odds, so model.hpp only has to add up the leaves.
    settings = {"objective": "binary:logistic", "base_score": 0.5, "max_depth": 4, "eta": 0.1}
    training = xgboost.DMatrix(train, train_labels, feature_names=names)
    model = xgboost.train({**settings, "nthread": 1}, training, num_boost_round=100)
    model.save_model(FOLDER / "model.json")

    log_odds = model.predict(xgboost.DMatrix(test, feature_names=names), output_margin=True)
    rows = {
        "credit": CREDIT,
        "baseline": np.median(train, axis=0).round(8).tolist(),
        "rows": test.tolist(),
        "malignant": test_labels.tolist(),
        "log_odds": log_odds.astype(float).round(6).tolist(),
    }
    (FOLDER / "rows.json").write_text(json.dumps(rows, separators=(",", ":")) + "\n")
    print(f"accuracy on {len(test)} held-out rows: {np.mean((log_odds > 0) == test_labels):.3f}")


if __name__ == "__main__":
    main()

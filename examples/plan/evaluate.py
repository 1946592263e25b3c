"""Answers a plan with a model that lives in Python. Usage: evaluate.py PLAN SAMPLES"""

import json
import sys
from pathlib import Path


def model(x: list[bool]) -> float:
    """Stands for any function of the present features."""
    return 1.0 + 2.0 * x[3] - 0.7 * x[3] * x[41] + 1.3 * (x[7] or x[8]) + 0.4 * all(x[50:53])


def main(plan_path: Path, samples_path: Path) -> None:
    plan = json.loads(plan_path.read_text(encoding="utf-8"))
    masks = sorted(plan["masks"])  # any order will do
    samples = {
        "format": "mobius.samples",
        "version": 1,
        "n": plan["n"],
        "masks": masks,
        "values": [model([bit == "1" for bit in mask]) for mask in masks],
    }
    samples_path.write_text(json.dumps(samples), encoding="utf-8")
    print(f"Python answered {len(masks)} masks.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

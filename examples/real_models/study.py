"""Measures R² against terms on three real models, and updates docs/real-models.md."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import models
import numpy as np
import tasks
from measure import Masks, Measured, Samples, Terms, Values, measure, program, read_terms

HERE = Path(__file__).resolve().parent
DOCS = HERE.parents[1] / "docs"
INPUTS = 10


@dataclass
class Study:
    title: str
    inputs: list[tasks.Task]
    budget: int
    held_out: int
    paper_terms: int  # Kang et al. (2024) reached paper_r2 with so many, on their own models
    paper_r2: float

    def sizes(self) -> list[int]:
        return sorted({2, 5, 10, 21, self.paper_terms, 100})


def studies() -> list[Study]:
    demo = HERE.parent / "demo"
    trees, data = (demo / "model.json").read_bytes(), (demo / "rows.json").read_bytes()
    names = json.loads(trees)["learner"]["feature_names"]
    # Benign rows lie near the baseline, and have too few terms to be a test.
    malignant = np.flatnonzero(json.loads(data)["malignant"])[:INPUTS].tolist()
    rows = [{"row": i, "names": names, "model": tasks.digest(trees + data)} for i in malignant]
    reviews = (HERE / "reviews.txt").read_text(encoding="utf-8").splitlines()
    dropped = [tasks.sentiment(review.split()) for review in reviews]
    masked = [tasks.sentiment(review.split(), replace=True) for review in reviews]
    lines = (HERE / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [tasks.multiple_choice(json.loads(line)) for line in lines]
    return [
        Study("Breast cancer", rows, 1024, 4096, 54, 0.97),
        Study("Sentiment, words dropped", dropped, 1024, 512, 40, 0.79),
        Study("Sentiment, words masked", masked, 1024, 256, 40, 0.79),
        Study("Multiple choice", questions, 512, 256, 21, 0.80),
    ]


def columns(terms: Terms, masks: Masks) -> Values:
    return np.array([masks[:, list(features)].all(axis=1) for features in terms], dtype=float).T


def r2(terms: Terms, test: Samples) -> float:
    errors = test.values - columns(terms, test.masks) @ np.array(list(terms.values()))
    return float(1 - np.mean(errors**2) / np.var(test.values))


def largest_refitted(terms: Terms, count: int, train: Samples) -> Terms:
    """ProxySPEX has no limit on terms, and cutting its spectrum without a refit would be unfair."""
    ranked = sorted(terms.keys() - {()}, key=lambda features: (-abs(terms[features]), features))
    kept: Terms = dict.fromkeys([(), *ranked[: count - 1]], 0.0)
    values = np.linalg.lstsq(columns(kept, train.masks), train.values, rcond=None)[0]
    return dict(zip(kept, values, strict=True))


def first_order(terms: Terms, index: str) -> Terms:
    """Shapley values start from f(none). Banzhaf values get the constant that fits best."""
    model: Terms = {(): terms.get((), 0.0)}
    for features, value in terms.items():
        degree = len(features)
        for i in features:
            share = value / degree if index == "shapley" else value / 2 ** (degree - 1)
            model[(i,)] = model.get((i,), 0.0) + share
        if index == "banzhaf" and degree > 0:
            model[()] += value * (1 - degree) / 2**degree
    return model


def score(study: Study, measured: Measured) -> dict[str, float]:
    folder, test = measured.folder, measured.test
    program("fit", folder / "train.json", folder, *study.sizes())
    ours = read_terms(folder / "all.json")
    scores = {"mobius": r2(ours, test), "proxyspex": r2(measured.proxyspex, test)}
    scores |= {"mobius terms": len(ours), "proxyspex terms": len(measured.proxyspex)}
    scores["reported"] = json.loads((folder / "all.json").read_text())["r2"]
    for index in ("shapley", "banzhaf"):
        scores[index] = r2(first_order(ours, index), test)
    for size in study.sizes():
        scores[f"mobius {size}"] = r2(read_terms(folder / f"{size}.json"), test)
        theirs = largest_refitted(measured.proxyspex, size, measured.train)
        scores[f"proxyspex {size}"] = r2(theirs, test)
    return scores


def run(study: Study) -> dict[str, Values]:
    rows = []
    for seed, task in enumerate(study.inputs):
        print(f"{study.title}: input {seed + 1} of {len(study.inputs)}", file=sys.stderr)
        rows.append(score(study, measure(task, study.budget, study.held_out, seed)))
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def table_column(study: Study, scores: dict[str, Values]) -> dict[str, str]:
    def mean(key: str) -> str:
        return f"{scores[key].mean():.3f}"

    def whole(method: str) -> str:
        return f"{mean(method)} ({np.median(scores[method + ' terms']):.0f})"

    k = study.paper_terms
    ours, theirs = scores[f"mobius {k}"], scores[f"proxyspex {k}"]
    aim = (1 + study.paper_r2) / 2
    verdict = "met" if ours.mean() >= aim else "missed"
    return {
        "Queries": f"{study.budget:,}",
        "Held-out masks": f"{study.held_out:,}",
        "Terms, K": str(k),
        "**mobius, K terms**": f"**{ours.mean():.3f}**",
        "its worst and best input": f"{ours.min():.3f}, {ours.max():.3f}",
        "ProxySPEX, K terms, refitted": f"{theirs.mean():.3f}",
        "Inputs on which mobius is ahead": f"{np.sum(ours > theirs)} of {len(ours)}",
        "mobius, all terms (median count)": whole("mobius"),
        "the R² that it reported itself": mean("reported"),
        "ProxySPEX, all terms (median count)": whole("proxyspex"),
        "Banzhaf values": mean("banzhaf"),
        "Shapley values": mean("shapley"),
        "The paper, K terms, on its own models": f"{study.paper_r2:.2f}",
        "Half of its unexplained variance": f"{aim:.3f}, {verdict}",
    }


def curves(study: Study, scores: dict[str, Values]) -> dict[str, object]:
    plot: dict[str, object] = {"title": study.title}
    for method in ("mobius", "proxyspex"):
        plot[method] = [(size, scores[f"{method} {size}"].mean()) for size in study.sizes()]
    return plot | {index: scores[index].mean() for index in ("shapley", "banzhaf")}


def main() -> None:
    results = [(study, run(study)) for study in studies()]
    points = models.cache() / "study" / "curves.json"
    points.write_text(json.dumps([curves(*result) for result in results]))
    program("plot", points, DOCS / "figures" / "real-models.svg")

    cells = [table_column(*result) for result in results]
    lines = [["Mean R²", *(study.title for study, _ in results)], ["---", *["---:"] * len(cells)]]
    lines += [[key, *(column[key] for column in cells)] for key in cells[0]]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    print(table)
    page = DOCS / "real-models.md"
    between = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end -->)", re.DOTALL)
    page.write_text(between.sub(table, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()

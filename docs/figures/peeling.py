"""Regenerates the pictures and the tables of docs/peeling-figures.md."""

import json
import math
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "peeling-figures.md"
COLOURS = ("#0072b2", "#d55e00", "#009e73")

# Text stays text, and element names do not change between runs.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mobius", "font.size": 9})


def panels(count: int) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(4.4 * count, 3.2), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]


def save(figure: Figure, name: str) -> None:
    figure.savefig(FOLDER / f"peeling-{name}.svg", metadata={"Date": None, "Creator": None})


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def predicted_samples(phase: Any, n: int) -> float:
    """A group of 2^b bins has the undelayed sum and n - b delays."""
    bins = phase["predicted_bins"]
    return phase["groups"] * bins * (n + 1 - math.log2(bins))


def phase_transition(phases: Any) -> str:
    figure, axes = panels(2)
    sizes = sorted({cell["n"] for cell in phases[0]["cells"]})
    rows = []
    for ax, phase in zip(axes, phases, strict=True):
        name = "Singletons" if phase["capacity"] == 1 else "Multitons"
        cells = phase["cells"]
        dots = ax.scatter(
            [cell["n"] for cell in cells],
            [cell["samples"] / 1000 for cell in cells],
            c=[cell["success"] for cell in cells],
            cmap="viridis",
            vmin=0,
            vmax=1,
            marker="s",
            s=22,
        )
        predicted = [predicted_samples(phase, n) for n in sizes]
        ax.plot(sizes, [y / 1000 for y in predicted], color=COLOURS[1], label="density evolution")
        ax.set(title=f"{name}, C = {phase['groups']}", xlabel="n", ylabel="thousands of samples")
        ax.legend(loc="upper left", frameon=False)
        least = [
            min(cell["samples"] for cell in cells if cell["n"] == n and cell["success"] >= 0.9)
            for n in sizes
        ]
        rows.append([f"{name}: predicted", *(f"{y:,.0f}" for y in predicted)])
        rows.append([f"{name}: exact in 9 of 10", *(f"{y:,}" for y in least)])
    figure.colorbar(dots, ax=axes, label="share of runs that are exact")
    save(figure, "phase")
    return table(["Samples at n =", *map(str, sizes)], rows)


def shares(curves: Any) -> str:
    figure, (ax,) = panels(1)
    rows = []
    for colour, curve in zip(COLOURS, curves, strict=True):
        name = f"C = {curve['groups']}"
        ax.plot(*zip(*curve["predicted"], strict=True), color=colour, label=name)
        ax.plot(*zip(*curve["measured"], strict=True), "o", color=colour, markersize=4)
        predicted = dict(curve["predicted"])
        gaps = sorted(abs(share - predicted[eta]) for eta, share in curve["measured"])
        rows.append([name, str(len(gaps)), f"{gaps[len(gaps) // 2]:.3f}", f"{gaps[-1]:.3f}"])
    ax.set(xlabel="2^b / K", ylabel="share of the terms recovered")
    ax.legend(frameon=False)
    save(figure, "shares")
    return table(["Groups", "Runs", "Median gap to the prediction", "Largest gap"], rows)


def low_degree(curves: Any) -> str:
    figure, axes = panels(2)
    kinds = (
        ("least", "paper's decoder, fewest delays", axes[0], "o-"),
        ("default", "Peeling", axes[1], "o-"),
        ("distinct", "Peeling, distinct values", axes[1], "s--"),
    )
    sizes = [point["n"] for point in curves[0]["points"]]
    rows = []
    for key, name, ax, style in kinds:
        for colour, curve in zip(COLOURS, curves, strict=True):
            samples = [point[key] for point in curve["points"]]
            label = f"t = {curve['degree']}" + (", distinct" if key == "distinct" else "")
            ax.plot(sizes, samples, style, color=colour, markersize=4, label=label)
            rows.append([f"{name}, t = {curve['degree']}", *(f"{y:,}" for y in samples)])
    for ax, title in zip(axes, ("Needed by the paper's decoder", "Asked by Peeling"), strict=True):
        ax.set(title=title, xscale="log", xlabel="n", ylabel="samples", ylim=(0, 50_000))
        ax.legend(frameon=False, ncols=2, loc="upper left")
    save(figure, "degree")
    return table(["Samples at n =", *(f"{n:,}" for n in sizes)], rows)


def noise(curves: Any) -> str:
    figure, (ax,) = panels(1)
    rows = []
    for colour, curve in zip(COLOURS, curves, strict=True):
        name = f"t = {curve['degree']}"
        decibels, r2 = zip(*curve["points"], strict=True)
        ax.plot(decibels, r2, "o-", color=colour, markersize=4, label=name)
        rows.append([name, *(f"{y:.3f}" for y in r2)])
    ax.set(xlabel="SNR on the bins, dB", ylabel="R²", ylim=(-0.05, 1.05))
    ax.legend(frameon=False)
    save(figure, "noise")
    return table(["R² at dB =", *(f"{x:g}" for x in decibels)], rows)


def times(sweeps: Any) -> str:
    figure, axes = panels(2)
    names = {
        "n": ("Dense", "Peeling, any degree", "Peeling, t = 4"),
        "K": ("Dense, n = 22", "Peeling, any degree, n = 100", "Peeling, t = 4, n = 1,000"),
    }
    rows = []
    for ax, varied in zip(axes, names, strict=True):
        for colour, key, name in zip(COLOURS, ("dense", "any", "low"), names[varied], strict=True):
            points = [(x, 1000 * seconds) for x, seconds in sweeps[varied][key]]
            ax.loglog(*zip(*points, strict=True), "o-", color=colour, markersize=4, label=name)
            ends = (points[0], points[-1])
            rows.append([name, *(f"{ms:,.1f} ms at {varied} = {x:,}" for x, ms in ends)])
        ax.set(xlabel=varied, ylabel="own CPU time, ms")
        ax.legend(frameon=False, loc="lower right" if varied == "n" else (0.03, 0.6))
    axes[0].set_title("K = 100")
    save(figure, "time")
    return table(["Method", "Smallest", "Largest"], rows)


def main() -> None:
    command = [os.environ["MOBIUS_DEV"], "bench", "peeling_figures"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    data = json.loads(output.splitlines()[-1])  # The build prints too.
    (FOLDER / "peeling.json").write_text(json.dumps(data) + "\n", encoding="utf-8")
    tables = {
        "phase": phase_transition(data["phase"]),
        "shares": shares(data["shares"]),
        "degree": low_degree(data["low_degree"]),
        "noise": noise(data["noise"]),
        "time": times(data["times"]),
    }
    page = re.sub(
        r"<!-- table (\w+) -->.*?<!-- end -->",
        lambda match: f"<!-- table {match[1]} -->\n{tables[match[1]]}\n<!-- end -->",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()

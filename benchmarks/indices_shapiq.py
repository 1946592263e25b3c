"""Times the indices beside shapiq's MoebiusConverter, on the same spectra in one run.

It also proves the exchange: shapiq loads each of our files, must find its own values in them, and
draws them with its own plots. Give .terms files to add them to the generated spectra.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import shapiq
from shapiq.game_theory import MoebiusConverter

Terms = dict[tuple[int, ...], float]

CONVERTED = ("SII", "k-SII", "STII", "FSII", "FBII")  # all that the converter offers
ORDERS = (2, 3)


def generated(n: int, count: int, least: int, most: int) -> Terms:
    draw = random.Random(n)
    terms: Terms = {(): 0.5}
    while len(terms) < count:
        features = draw.sample(range(n), draw.randint(least, most))
        terms[tuple(sorted(features))] = draw.uniform(-1, 1)
    return terms


def spectra() -> Iterator[tuple[str, int, Terms]]:
    for n, count, least, most in (
        (8, 256, 1, 8),
        (30, 120, 1, 4),
        (100, 4000, 1, 6),
        (500, 500, 10, 10),
        (60, 100, 25, 35),
    ):
        name = f"n = {n}, {count} terms of degree up to {most}"
        yield name, n, generated(n, count, least, most)
    for path in map(Path, sys.argv[1:]):
        header, *lines = (line.split() for line in path.read_text().splitlines())
        yield path.stem, int(header[1]), {tuple(map(int, x[1:])): float(x[0]) for x in lines}


def our_seconds(n: int, terms: Terms, folder: Path) -> dict[tuple[str, int], float]:
    file = folder / "spectrum.json"
    content = {"format": "mobius.spectrum", "version": 1, "n": n, "terms": list(terms.items())}
    file.write_text(json.dumps(content))
    command = [os.environ["MOBIUS_DEV"], "bench", "explain", "--indices", str(file), str(folder)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {(i, int(order)): float(s) for i, order, s in map(str.split, output.splitlines())}


def their_seconds(n: int, terms: Terms, index: str, order: int, ours: Path) -> float:
    spectrum = shapiq.InteractionValues(
        dict(terms),
        index="Moebius",
        max_order=n,
        min_order=0,
        n_players=n,
        baseline_value=terms.get((), 0.0),
    )
    start = time.process_time()
    calls = 0
    while calls == 0 or time.process_time() - start < 0.05:
        # Calling the converter itself would add a deep copy.
        theirs = MoebiusConverter(spectrum).compute(index, order).dict_values
        calls += 1
    seconds = (time.process_time() - start) / calls
    loaded = shapiq.InteractionValues.load(ours).dict_values
    for features in (theirs.keys() | loaded.keys()) - {()}:
        if abs(theirs.get(features, 0) - loaded.get(features, 0)) > 1e-8:
            sys.exit(f"{index} to order {order} differs from shapiq's at {features}")
    return seconds


def plot_with_shapiq(folder: Path) -> None:
    plt.switch_backend("agg")
    for path in sorted(folder.glob("* 2.json")):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Index `Fourier`")  # shapiq has no name for it
            values = shapiq.InteractionValues.load(path)
        for plot in ("network", "stacked_bar", "force", "waterfall"):
            getattr(values, f"plot_{plot}")(show=False)
            plt.close("all")


def main() -> None:
    print(f"| Spectrum | Order | {' | '.join(CONVERTED)} | k-SII: shapiq ms | ours ms |")
    print("|---" + "|---:" * (len(CONVERTED) + 3) + "|")
    ratios: list[float] = []
    for number, (name, n, terms) in enumerate(spectra()):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            ours = our_seconds(n, terms, folder)
            if number == 0:
                plot_with_shapiq(folder)
            for order in ORDERS:
                theirs = {
                    index: their_seconds(n, terms, index, order, folder / f"{index} {order}.json")
                    for index in CONVERTED
                }
                row = [theirs[index] / ours[index, order] for index in CONVERTED]
                ratios += row
                cells = " | ".join(f"{ratio:.0f}×" for ratio in row)
                times = f"{1e3 * theirs['k-SII']:.3g} | {1e3 * ours['k-SII', order]:.3g}"
                print(f"| {name} | {order} | {cells} | {times} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.0f}×, least {min(ratios):.0f}×.")
    print(f"shapiq {shapiq.__version__} loaded and plotted our files; all values agree to 1e-8.")


if __name__ == "__main__":
    main()

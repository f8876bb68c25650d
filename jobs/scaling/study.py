#!/usr/bin/env python3
"""Strong and weak scaling of a fit, by phase. Writes scaling.md and scaling.png.

The study `speedup` instead times the whole program on files, on one rank and on two.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from model import Network
from output import Run, Study, plot, table_of


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("studies", nargs="*", default=["strong", "weak"], help="strong, weak, speedup")
    add("--ranks", type=int, default=2, help="measure 1, 2, 4, ... up to so many")
    add("--simulate", type=int, default=1024, help="model up to so many; 0 for none")
    add("--input", help="a file of your own for strong scaling, which is not modelled")
    add("--rows", type=int, help="in all if strong (100000), per rank if weak (4000)")
    add("--times", type=int, default=100, help="snapshots")
    add("--gaps", type=float, default=0, help="the share of values hidden at random")
    add("--repeats", type=int, default=3, help="of which the fastest counts")
    add("--latency", type=float, default=5e-6, help="of the modelled network, in s")
    add("--bandwidth", type=float, default=4e8, help="for each rank, in bytes/s")
    add("--launcher", default="mpirun -n", help="the rank count follows it")
    add("--output", type=Path, default=Path("scaling"), help="a folder")
    options = parser.parse_args()
    if unknown := set(options.studies) - {"strong", "weak", "speedup"}:
        parser.error(f"there is no study {unknown.pop()}")
    if min(options.ranks, options.repeats) < 1:
        parser.error("--ranks and --repeats must be at least 1")
    return options


def launch(options: argparse.Namespace, ranks: int, *command: object) -> str:
    words = [*shlex.split(options.launcher), str(ranks), *map(str, command)]
    print(shlex.join(words), file=sys.stderr)
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"that command ended with status {done.returncode}")
    return done.stdout


def run_of(report: dict[str, Any], ranks: int, network: Network | None) -> Run:
    """As measured, or the first rank's processor time with its messages on `network`."""
    compute, communicate, sizes = {}, {}, []
    for name, phase in report["phases"].items():
        sizes += [size for _, size in phase["messages"]]
        compute[name], communicate[name] = phase["compute"], phase["communicate"]
        if network:
            compute[name] = phase["processor"]
            communicate[name] = sum(
                network.seconds(kind, size, ranks) for kind, size in phase["messages"]
            )
    megabytes = sum(sizes) / 1e6
    return Run(ranks, network is not None, compute, communicate, len(sizes), megabytes)


def counts_up_to(most: int, factor: int) -> list[int]:
    """1, then 2, 2 × factor, 2 × factor², ... and last `most`."""
    powers = (2 * factor**k for k in range(most.bit_length()))
    return sorted({count for count in (1, *powers, most) if 0 < count <= most})


def scaling(options: argparse.Namespace, weak: bool) -> Study:
    rows = options.rows or (4000 if weak else 100_000)
    own_file = options.input and not weak
    threads = os.environ.get("SLURM_CPUS_PER_TASK", "1")

    def fastest(ranks: int, network: Network | None) -> Run:
        total = rows * ranks if weak else rows
        planted = ["--rows", total, "--times", options.times, "--gaps", options.gaps]
        command: list[object] = ["bayesdyn-scaling", "--threads", threads]
        command += ["--input", options.input] if own_file else planted
        if network and ranks > 1:
            command += ["--as-ranks", ranks]
        # One process does nearly all of a simulated job's work, so large ones run once.
        once = network and total * options.times > 1e8
        command += ["--repeats", 1 if once else options.repeats]
        lines = launch(options, min(ranks, 2) if network else ranks, *command)
        runs = [run_of(json.loads(line), ranks, network) for line in lines.splitlines()]
        return min(runs, key=lambda run: run.seconds)

    runs = [fastest(ranks, None) for ranks in counts_up_to(options.ranks, 2)]
    if not own_file:
        network = Network(options.latency, options.bandwidth)
        runs += [fastest(ranks, network) for ranks in counts_up_to(options.simulate, 8)]
    shape = f"{rows:,} × {options.times}{' per rank' if weak else ''}"
    data = options.input if own_file else f"{shape}, {options.gaps:.0%} gaps"
    return Study(f"{'Weak' if weak else 'Strong'} scaling: {data}", weak, runs)


def speedup(options: argparse.Namespace) -> str:
    text = "## Two ranks against one\n\n| Data | 1 rank | 2 ranks | Speed-up |\n"
    text += "|---|---|---|---|\n"
    for name, rows, gaps in (("complete", 500_000, 0), ("30% gaps", 100_000, 0.3)):
        with tempfile.TemporaryDirectory() as folder:
            data, result = Path(folder, "waves.npy"), Path(folder, "fit.nc")
            shape = ["--rows", rows, "--times", 200, "--gaps", gaps, "--modes", 5]
            launch(options, 2, "bayesdyn", "simulate", "waves", *shape, "-o", data)
            os.sync()  # Writing the input back to the disk would take one of the cores.
            fit = ["bayesdyn", "fit", data, "-o", result, "--json", "-q"]
            times: dict[int, list[float]] = {1: [], 2: []}
            for ranks in [1, 2] * options.repeats:
                result.unlink(missing_ok=True)
                seconds = json.loads(launch(options, ranks, *fit))["seconds"]
                times[ranks].append(seconds["total"])
        one, two = min(times[1]), min(times[2])
        text += f"| {rows:,} × 200, {name} | {one:.2f} s | {two:.2f} s | {one / two:.2f}× |\n"
    return text


def main() -> None:
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    kinds = [kind for kind in options.studies if kind != "speedup"]
    studies = [scaling(options, kind == "weak") for kind in kinds]
    tables = [table_of(study) for study in studies]
    if "speedup" in options.studies:
        tables.append(speedup(options))
    (options.output / "scaling.md").write_text("\n".join(tables), encoding="utf-8")
    print("\n".join(tables))
    if studies:
        plot(studies, options.output / "scaling.png")


if __name__ == "__main__":
    main()

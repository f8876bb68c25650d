"""Fits records of random kinds and shapes, to find those that fail or are slow for their size."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from bench import BIN, Bench, print_heading, print_row
from signals import SIGNALS, Array, add_noise, hide_blocks, hide_scattered

VALUE_COUNTS = (500, 3_000, 15_000, 60_000)
RECORDS_PER_SIZE = 50
MAX_RATIO = 10


@dataclass
class Outcome:
    seconds: float
    status: int
    description: str


def generate_records(seed: int, value_count: int) -> Iterator[tuple[str, Array]]:
    """Each kind in turn, with 30 to 15,000 times, and with or without noise and gaps."""
    rng = np.random.default_rng([seed, value_count])
    for index in range(RECORDS_PER_SIZE):
        kind = list(SIGNALS)[index % len(SIGNALS)]
        time_count = np.exp(rng.uniform(np.log(30), np.log(min(value_count, 15_000))))
        row_count = round(value_count / time_count)
        values = SIGNALS[kind](rng, row_count, value_count // row_count)
        noise = rng.choice([0, 0.01, 0.1, 0.5])
        values = add_noise(rng, values, noise)
        gaps = rng.choice(["no", "no", "scattered", "block"])
        if gaps == "scattered":
            values = hide_scattered(rng, values, rng.choice([0.005, 0.1, 0.3]))
        elif gaps == "block":
            values = hide_blocks(rng, values, min(values.shape[1] // 10, 100))
        yield f"{kind}, {row_count} × {values.shape[1]}, noise {noise:g}, {gaps} gaps", values


def fit_record(bench: Bench, description: str, values: Array) -> Outcome:
    path, output = bench.directory / "record.npy", bench.directory / "fit.nc"
    np.save(path, values)
    start = time.perf_counter()
    process = subprocess.run(
        [BIN / "bayesdyn", "fit", path, "-q", "-o", output], capture_output=True, check=False
    )
    return Outcome(time.perf_counter() - start, process.returncode, description)


def run_sweep(bench: Bench) -> None:
    print_heading("Values", "Median", f"Over {MAX_RATIO}× that", "Status not 0", "Slowest", "")
    for value_count in VALUE_COUNTS:
        outcomes = [
            fit_record(bench, description, values)
            for description, values in generate_records(bench.seed, value_count)
        ]
        median = statistics.median(outcome.seconds for outcome in outcomes)
        slowest = max(outcomes, key=lambda outcome: outcome.seconds)
        failures = [f"{o.status}: {o.description}" for o in outcomes if o.status != 0]
        print_row(
            f"{value_count:,}",
            f"{median:.2g} s",
            sum(outcome.seconds > MAX_RATIO * median for outcome in outcomes),
            "; ".join(failures) or "None",
            f"{slowest.seconds:.2g} s",
            slowest.description,
        )

"""How each command's time and memory grow at ten times the size, on one rank."""

import json
import os
import subprocess
import time

from bench import BIN, Bench, print_heading, print_row

ROWS = "simulate waves --modes 3 --times 100 --rows {n}"
TIMES = "simulate waves --modes 2 --rows 10 --times {n}"
CHAIN = "--warmup 20 --draws 20"

# What grows, its smaller size, and the commands to run in order. Those with a title are measured.
STUDIES = [
    (
        "rows",
        50_000,
        [
            ("`simulate`", f"{ROWS} -o data.npy"),
            ("`fit`", "fit data.npy -o fit.nc"),
            ("`predict`", "predict fit.nc --no-bounds -o out.npy"),
            ("`report`", "report fit.nc -o fit.html"),
            ("`summary`", "summary fit.nc"),
            ("`dmd`", "dmd data.npy -o dmd.nc"),
            ("`vmf`", "vmf data.npy -o vmf.nc"),
        ],
    ),
    (
        "rows with gaps",
        5_000,
        [
            ("", f"{ROWS} --gaps 0.3 -o data.npy"),
            ("`fit`", "fit data.npy -o fit.nc"),
            ("`predict`", "predict fit.nc -o out.npy"),
            ("`vmf`", "vmf data.npy -o vmf.nc"),
            ("`baseline`", f"baseline data.npy --rank 6 {CHAIN}"),
        ],
    ),
    (
        "times",
        10_000,
        [
            ("`simulate`", f"{TIMES} -o data.npy"),
            ("`fit`", "fit data.npy -o fit.nc"),
            ("`predict`", "predict fit.nc -o out.npy"),
            ("`dmd`", "dmd data.npy --method optimized"),
            ("`baseline --method var`", f"baseline data.npy --method var {CHAIN}"),
        ],
    ),
    (
        "times",
        2_000,
        [
            ("", "simulate sphere --dt 0.1 --times {n} -o sphere.csv"),
            ("`lfm`", "lfm sphere.csv --system sphere_system.json -o sphere.nc"),
        ],
    ),
]


def measure_command(bench: Bench, command: str) -> tuple[float, float]:
    """Seconds, without start-up where the command tells them, and the peak memory in MB."""
    words = [str(BIN / "bayesdyn"), *command.split(), "--json", "-q"]
    if "-o" in words:
        (bench.directory / words[words.index("-o") + 1]).unlink(missing_ok=True)
    start = time.perf_counter()
    with open(bench.directory / "printed", "w+") as printed:
        child = subprocess.Popen(words, cwd=bench.directory, stdout=printed)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        wall_seconds = time.perf_counter() - start
        # The baselines' chains are cut short, and may say so.
        if child.returncode not in (0, 3 if command.startswith("baseline") else 0):
            raise subprocess.CalledProcessError(child.returncode, words)
        printed.seek(0)
        return json.load(printed).get("seconds", {}).get("total", wall_seconds), usage.ru_maxrss / 1024


def measure_growth(bench: Bench) -> None:
    print_heading("Command", "Size", "Seconds", "At 10×", "Ratio", "MB", "At 10×", "Ratio")
    for what, size, commands in STUDIES:
        small, large = (
            [min(measure_command(bench, command.format(n=n)) for _ in range(3)) for _, command in commands]
            for n in (size, 10 * size)
        )
        for (title, _), before, after in zip(commands, small, large, strict=True):
            if not title:
                continue
            seconds = f"{before[0]:.3g}", f"{after[0]:.3g}", f"{after[0] / before[0]:.1f}×"
            memory = f"{before[1]:.0f}", f"{after[1]:.0f}", f"{after[1] / before[1]:.1f}×"
            print_row(title, f"{size:,} {what}", *seconds, *memory)

"""Writes two damped waves in noise as a very large .npy file, or checks a fit of it."""

import json
import sys
from pathlib import Path

import numpy as np

ROWS, TIMES, BLOCK = 10_800_000, 200, 20_000
RATES = np.array([-0.004 + 2j * np.pi * 0.031, 0.002 + 2j * np.pi * 0.117])


def write(path: Path) -> None:
    random = np.random.default_rng(1)
    waves = np.exp(np.outer(RATES, np.arange(TIMES)))
    basis = np.vstack([waves.real, waves.imag]).astype(np.float32)
    header = {"descr": "<f4", "fortran_order": False, "shape": (ROWS, TIMES)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(ROWS // BLOCK):
            block = random.standard_normal((BLOCK, TIMES), np.float32)
            block += random.standard_normal((BLOCK, len(basis)), np.float32) @ basis
            block.tofile(file)


def check(path: Path) -> None:
    fit = json.loads(path.read_text())
    entries = fit["data"]["observed_entries"]
    print(f"{entries:,} entries, rank {fit['rank']}, seconds {fit['seconds']}")
    right = entries == ROWS * TIMES > 2**31 and fit["rank"] == 2 * len(RATES)
    modes = sorted(fit["modes"], key=lambda mode: mode["frequency"]["mean"])
    for mode, rate in zip(modes, RATES):
        for name, truth in ("frequency", rate.imag / (2 * np.pi)), ("growth", rate.real):
            error, sd = mode[name]["mean"] - truth, mode[name]["sd"]
            print(f"{name} {truth:g}: off by {error:.2g}, or {error / sd:.1f} sd")
            right = right and abs(error) < min(4 * sd, 1e-5)
    sys.exit(0 if right else "these are not the planted eigenvalues")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))

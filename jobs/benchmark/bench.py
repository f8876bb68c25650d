"""Runs bayesdyn and its peers, and prints the lines of a Markdown table."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SCRIPT_DIRECTORY = Path(__file__).parent
BIN = SCRIPT_DIRECTORY.parents[1] / "build" / "bin"


@dataclass
class Peer:
    seconds: float
    finished: bool
    details: Any = None


@dataclass
class Bench:
    directory: Path
    rank_count: int
    seed: int
    timeout: float

    def run(self, program: str, *arguments: object, rank_count: int | None = None) -> str:
        """With a `rank_count` of 0, the program runs without a launcher."""
        launcher = [] if rank_count == 0 else ["mpirun", "-n", rank_count or self.rank_count]
        command = [*launcher, BIN / program, *arguments]
        return subprocess.check_output([str(word) for word in command], text=True)

    def save(self, name: str, values: NDArray[Any]) -> Path:
        np.save(self.directory / name, values)
        return self.directory / name

    def simulate(self, name: str, system: str) -> Path:
        path = self.directory / name
        self.run("bayesdyn", "simulate", *system.split(), "--seed", self.seed, "-q", "-o", path)
        return path

    def time_process(
        self, command: str, path: Path, output: str, *options: object, rank_count: int | None = None
    ) -> float:
        """The least wall time of the whole command, mpirun included, in up to three runs."""
        seconds: list[float] = []
        while len(seconds) < 3 and sum(seconds) < 8:
            (self.directory / output).unlink(missing_ok=True)
            start = time.perf_counter()
            arguments = command, path, "-q", "-o", self.directory / output, *options
            self.run("bayesdyn", *arguments, rank_count=rank_count)
            seconds.append(time.perf_counter() - start)
        return min(seconds)

    def time_library(self, *options: object) -> Any:
        return json.loads(self.run("bayesdyn-benchmark", *options))

    def run_peer(self, thread_count: int, script: str, *arguments: object) -> Peer | None:
        """Returns None if the script stopped at its timeout."""
        process = subprocess.run(
            [str(word) for word in (sys.executable, SCRIPT_DIRECTORY / script, *arguments)],
            stdout=subprocess.PIPE,
            env={**os.environ, "OPENBLAS_NUM_THREADS": str(thread_count)},
            check=False,
        )
        if process.returncode == -signal.SIGALRM:
            return None
        process.check_returncode()
        details = json.loads(process.stdout.splitlines()[-1])
        return Peer(details["seconds"], True, details)

    def time_pydmd(self, route: str, rank: int, timeout: float, *arguments: object) -> Peer:
        """The faster of runs with one BLAS thread, and with one for each of our ranks."""
        best = Peer(timeout, False)
        for threads in sorted({1, self.rank_count}):
            best = self.run_peer(threads, "peers.py", route, rank, best.seconds, *arguments) or best
        return best

    def time_specialist(self, tool: str, path: Path) -> Peer:
        """The same for a tool of specialists.py."""
        runs = (self.run_peer(n, "specialists.py", tool, path) for n in {1, self.rank_count})
        return min(filter(None, runs), key=lambda peer: peer.seconds)

    def time_fastest_pydmd(self, rank: int, *arguments: object) -> Peer:
        """`fit_econ` from DMD's eigenvalues or, if this is faster, from its own."""
        started = self.time_pydmd("started", rank, self.timeout, *arguments)
        default = self.time_pydmd("economical", rank, started.seconds, *arguments)
        return default if default.finished else started


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_ratio(job: str, ours: float, against: str, theirs: float, unit: str = " s") -> None:
    print_row(job, f"{ours:.3g}{unit}", against, f"{theirs:.3g}{unit}", f"{ours / theirs:.2f}×")


def print_speedup(job: str, ours: float, peer: Peer, against: str = "PyDMD `fit_econ`") -> None:
    over = "" if peer.finished else "over "
    speedup = peer.seconds / ours
    gain = f"{over}{speedup:.1f}× faster" if speedup >= 1 else f"{1 / speedup:.1f}× slower"
    print_row(job, f"{ours:.3g} s", against, f"{over}{peer.seconds:.3g} s", gain)

"""Times bayesdyn and its peers in one run on the same cores, and prints Markdown tables."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench import Bench, print_heading, print_ratio, print_row, print_speedup
from growth import measure_growth
from records import RECORD_CASES, print_rank_speedup
from sweep import run_sweep

FLOOR = "Read + `dsyrk`"


def time_tall(bench: Bench) -> None:
    shape = "waves --times 200 --modes 5 --rows"
    path = bench.simulate("tall.npy", f"{shape} 500000")
    seconds = bench.time_process("fit", path, "fit.nc")
    print_speedup("Tall: `fit` process", seconds, bench.time_fastest_pydmd(10, path))
    ours = bench.time_library("--input", path)
    print_ratio("Tall: reading and reducing", ours["reduce"], FLOOR, ours["floor"])
    print_ratio("Tall: `fit` call", ours["fit"], FLOOR, ours["floor"])
    print_ratio("Tall: optimised `dmd` call", ours["optimized"], FLOOR, ours["floor"])
    share = path.stat().st_size / bench.rank_count / 2**20
    print_ratio("Tall: peak memory per rank", ours["megabytes"], "Its share of the data", share, " MB")
    small = bench.time_library("--input", bench.simulate("small.npy", f"{shape} 5000"))
    print_ratio("Tall: sampling", ours["sample"], "The same at 5,000 rows", small["sample"])

    predict = bench.time_process("predict", bench.directory / "fit.nc", "predicted.nc")
    size = (bench.directory / "predicted.nc").stat().st_size
    (bench.directory / "predicted.nc").unlink()
    start = time.perf_counter()
    with open(bench.directory / "bytes", "wb") as file:
        file.writelines([bytes(1 << 20)] * (size >> 20))
    print_ratio("Tall: `predict` process", predict, "Writing its bytes", time.perf_counter() - start)
    (bench.directory / "bytes").unlink()

    copy = bench.simulate("tall.nc", f"{shape} 500000")
    netcdf = bench.time_process("fit", copy, "fit.nc")
    print_ratio("Tall: `fit` process on netCDF-4", netcdf, "On `.npy`", seconds)


def time_gaps(bench: Bench) -> None:
    shape = "waves --rows 100000 --times 200 --modes 5"
    truth = bench.simulate("truth.npy", f"{shape} --noise 0")
    path = bench.simulate("gappy.npy", f"{shape} --gaps 0.3")
    complete = bench.time_process("fit", bench.simulate("complete.npy", shape), "fit.nc")
    ours = bench.time_process("fit", path, "fit.nc")
    filled = bench.directory / "filled.npy"
    bench.run("bayesdyn", "predict", bench.directory / "fit.nc", "--no-bounds", "-q", "-o", filled)
    peer = bench.time_fastest_pydmd(10, path, "--truth", truth, "--ours", filled)
    title, against = "100,000 × 200, 30% gaps", "SVD fill, PyDMD `fit_econ`"
    print_speedup(f"{title}: `fit` process", ours, peer, against)
    print_ratio(f"{title}: `fit` process", ours, "The same without gaps", complete)
    print_rank_speedup(bench, f"{title}: `fit` process", path, ours)
    if peer.finished:
        error, theirs = peer.details["ours"], peer.details["theirs"]
        cells = f"{error:.5g}", against, f"{theirs:.5g}", f"{error / theirs:.4f}×"
        print_row(f"{title}: RMSE in them", *cells)


def make_shape_case(title: str, shape: str, rank: int) -> Callable[[Bench], None]:
    def case(bench: Bench) -> None:
        path = bench.simulate("data.npy", f"waves {shape}")
        ours = bench.time_process("fit", path, "fit.nc")
        print_speedup(f"{title}: `fit` process", ours, bench.time_fastest_pydmd(rank, path))

    return case


def time_small_files(bench: Bench) -> None:
    paths = [bench.directory / f"{number}.npy" for number in range(100)]
    for number, path in enumerate(paths):
        shape = f"--rows {100 + number} --times {60 + number // 2} --modes 2 --random-shapes"
        options = *shape.split(), "--seed", 1000 * bench.seed + number, "-q", "-o", path
        bench.run("bayesdyn", "simulate", "waves", *options, rank_count=0)
    start = time.perf_counter()
    for path in paths:
        options = "-q", "-o", path.with_suffix(".nc")
        bench.run("bayesdyn", "fit", path, *options, rank_count=0)
    ours = time.perf_counter() - start
    print_speedup("100 small files: `fit` processes", ours, bench.time_pydmd("started", 4, 4 * ours, *paths))


def time_paper(bench: Bench) -> None:
    for system, rank in (("nlse", 4), ("burgers", 7)):
        path = bench.simulate(f"{system}.npy", system)
        peer = bench.time_pydmd("plain", rank, bench.timeout, path)
        for prior, options in (("centred", []), ("vmf", ["--vmf-prior"])):
            ours = bench.time_library(
                "--input", path, "--rank", rank, "--no-offset", "--fit-only", *options
            )
            print_speedup(f"`{system}`, {prior} prior: `fit` call", ours["fit"], peer, "PyDMD `fit`")


def time_tables(bench: Bench) -> None:
    for title, shape in (
        ("200 lines × 50,000", "--rows 50000 --times 200"),
        ("100,000 lines × 20", "--rows 20 --times 100000"),
    ):
        path = bench.simulate("data.csv", f"waves --modes 1 {shape}")
        rate = path.stat().st_size / 1e6 / bench.rank_count / bench.time_library("--input", path, "--read-only")["open"]
        print_ratio(f"CSV of {title}: read per rank", rate, "Goal", 200, " MB/s")


def time_scalapack(bench: Bench) -> None:
    print_heading("Order", "LAPACK on each rank", "ScaLAPACK", "Ratio")
    for order in (100, 200, 400, 700, 1000, 1500):
        seconds = bench.time_library("--eigen", order)
        alone, shared = seconds["lapack"], seconds["scalapack"]
        print_row(f"{order:,}", f"{alone:.3g} s", f"{shared:.3g} s", f"{shared / alone:.2f}×")


PEER_CASES: dict[str, Callable[[Bench], None]] = RECORD_CASES | {
    "tall": time_tall,
    "gaps": time_gaps,
    "long": make_shape_case("20 × 100,000", "--rows 20 --times 100000 --modes 5", 10),
    "square": make_shape_case("5,000 × 5,000", "--rows 5000 --times 5000 --modes 5", 10),
    "complex": make_shape_case(
        "100,000 × 200 complex", "--rows 100000 --times 200 --modes 10 --complex", 10
    ),
    "rank40": make_shape_case("100,000 × 200, rank 40", "--rows 100000 --times 200 --modes 20", 40),
    "small": time_small_files,
    "paper": time_paper,
    "tables": time_tables,
}
CASES = PEER_CASES | {"sweep": run_sweep, "growth": measure_growth, "scalapack": time_scalapack}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--patience", type=float, default=30, help="seconds allowed to a peer")
    arguments = parser.parse_args()
    if PEER_CASES.keys() & arguments.cases:
        print_heading("Job", "bayesdyn", "Against", "", "Ratio")
    for name in (name for name in CASES if name in arguments.cases):
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as directory:
            CASES[name](Bench(Path(directory), arguments.ranks, arguments.seed, arguments.patience))
        print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()

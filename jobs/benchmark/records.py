"""The jobs on real records, and on simulations of their structure, with default options."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import netCDF4
import numpy as np
from bench import Bench, print_ratio, print_row, print_speedup
from signals import (
    Array,
    add_noise,
    hide_blocks,
    make_resonances,
    write_compressed_field,
)


def get_data_path(name: str) -> Path:
    if "BAYESDYN_DATA" not in os.environ:
        sys.exit(f"set BAYESDYN_DATA to the directory of {name}; see docs/performance.md")
    return Path(os.environ["BAYESDYN_DATA"]) / name


def load_series(name: str) -> Array:
    return np.genfromtxt(get_data_path(name), delimiter=",", skip_header=1)[None, :, 1]


def compare_with_tools(bench: Bench, title: str, path: Path, tools: dict[str, str]) -> None:
    """The process against the first of `tools`, and the library call against each."""
    process = bench.time_process("fit", path, "fit.nc")
    call = bench.time_library("--input", path, "--fit-only")["fit"]
    for index, (tool, name) in enumerate(tools.items()):
        peer = bench.time_specialist(tool, path)
        if index == 0:
            print_speedup(f"{title}: process", process, peer, name)
        print_speedup(f"{title}: call", call, peer, name)


def time_tide(bench: Bench) -> None:
    path = bench.save("tide.npy", load_series("tide_honolulu.csv")[:, :6570])
    tools = {"utide_robust": "UTide, robust, Monte Carlo", "utide_plain": "UTide, least squares"}
    compare_with_tools(bench, "Tide, 1 × 6,570", path, tools)


def time_building(bench: Bench) -> None:
    path = bench.save("building.npy", np.load(get_data_path("building_l_shaped.npy")).astype(float))
    tools = {"ssi_uncertain": "pyOMA2 with uncertainties", "ssi_plain": "pyOMA2 without them"}
    compare_with_tools(bench, "Building, 10 × 60,000", path, tools)


def time_co2(bench: Bench) -> None:
    values = load_series("co2_mauna_loa.csv")
    path = bench.save("co2.npy", values)
    compare_with_tools(bench, f"CO₂, 1 × {values.size}", path, {"arima": "Seasonal ARIMA"})


def time_clouds(bench: Bench) -> None:
    with netCDF4.Dataset(get_data_path("pacific_sst.nc")) as file:
        field = file["sst"][-240:].astype(float).filled(np.nan)
    is_sea = np.isfinite(field).all(axis=0)
    truth = field[:, is_sea].T
    is_cloudy = np.load(get_data_path("pacific_cloud_mask.npy"))[:, is_sea].T
    path = bench.save("cloudy.npy", np.where(is_cloudy, np.nan, truth))
    title = f"Cloudy SST, {len(truth)} × 240"
    compare_with_tools(bench, title, path, {"dineof": "DINEOF's iteration"})
    filled = bench.directory / "filled.npy"
    bench.run("bayesdyn", "predict", bench.directory / "fit.nc", "--no-bounds", "-q", "-o", filled)
    ours, theirs = (
        float(np.sqrt(np.mean((np.load(file) - truth)[is_cloudy] ** 2)))
        for file in (filled, bench.directory / "cloudy_dineof.npy")
    )
    print_ratio(f"{title}: RMSE in the gaps", ours, "DINEOF's iteration", theirs, " K")


def print_rank_speedup(bench: Bench, title: str, path: Path, seconds: float) -> None:
    serial = bench.time_process("fit", path, "fit.nc", rank_count=1)
    print_row(title, f"{seconds:.3g} s", "One rank", f"{serial:.3g} s", f"{serial / seconds:.2f}× faster")


def time_compressed_field(bench: Bench) -> None:
    path = bench.directory / "field.nc"
    write_compressed_field(np.random.default_rng(bench.seed), path)
    title = "Compressed field, 200,000 × 300: process"
    seconds = bench.time_process("fit", path, "fit.nc")
    print_ratio(title, seconds, "netCDF4's read + Gram", bench.time_specialist("gram", path).seconds)
    print_rank_speedup(bench, title, path, seconds)


def time_long_record(bench: Bench) -> None:
    rng = np.random.default_rng(bench.seed)
    values = hide_blocks(rng, add_noise(rng, make_resonances(rng, 20, 100_000), 0.2), 100)
    path = bench.save("long.npy", values)
    title = "Block gaps, 20 × 100,000: process"
    seconds = bench.time_process("fit", path, "fit.nc")
    tenth = bench.time_process("fit", bench.save("tenth.npy", values[:, :10_000]), "fit.nc")
    print_ratio(title, seconds, "Its first tenth", tenth)
    print_rank_speedup(bench, title, path, seconds)


RECORD_CASES: dict[str, Callable[[Bench], None]] = {
    "tide": time_tide,
    "building": time_building,
    "co2": time_co2,
    "clouds": time_clouds,
    "compressed": time_compressed_field,
    "blocks": time_long_record,
}

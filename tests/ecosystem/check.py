"""Checks what the program writes with xarray, NumPy, ArviZ and the CF checker.

Usage: check.py PATH_TO_BAYESDYN
"""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from typing import Any

import arviz
import numpy as np
import xarray

PROGRAM = Path(sys.argv[1]).resolve()


def run(arguments: str) -> Any:
    command = [str(PROGRAM), *arguments.split(), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def write_field() -> xarray.DataArray:
    """A gappy wave with land, on a calendar without leap days, with time as its middle axis."""
    run("simulate waves --grid 7x11 --times 60 --modes 2 --gaps 0.1 -o waves.npy")
    values = np.load("waves.npy").transpose(0, 2, 1).copy()
    values[3, :, 4] = np.nan
    field = xarray.DataArray(
        values,
        dims=("lat", "time", "lon"),
        coords={
            "lat": ("lat", np.linspace(60, 0, 7), {"units": "degrees_north"}),
            "time": xarray.date_range("2000-02-01", periods=60, calendar="noleap", use_cftime=True),
            "lon": ("lon", np.arange(11.0), {"units": "degrees_east"}),
            "depth": 5.0,
        },
        attrs={"units": "K"},
    )
    field.to_dataset(name="sst").to_netcdf("field.nc")
    return field


def check_grid(field: xarray.DataArray) -> None:
    modes = xarray.load_dataset("fit.nc").mode_amplitude
    assert modes.dims == ("mode", "lat", "lon")
    assert modes.isnull().sum() == 2

    run("predict fit.nc --horizon 3 -o forecast.nc")
    forecast = xarray.load_dataset("forecast.nc")
    mean = forecast["mean"].isel(time=slice(60))
    xarray.testing.assert_equal(mean.coords.to_dataset(), field.coords.to_dataset())
    assert mean.dims == field.dims and mean.units == "K"
    assert abs(mean - field).max() < 0.6
    assert forecast.time.values[-1].isoformat() == "2000-04-04T00:00:00"


def check_diagnostics(ours: dict[str, float]) -> None:
    draws = arviz.from_netcdf("fit.nc")
    assert draws.sample_stats.lp.shape == (ours["chains"], ours["draws"])

    def values(statistic: Any) -> np.ndarray:
        return np.hstack([statistic[name].values for name in ("frequency", "growth", "noise")])

    theirs = {
        "max_rhat": values(arviz.rhat(draws)).max(),
        "min_bulk_ess": values(arviz.ess(draws, method="bulk")).min(),
        "min_tail_ess": values(arviz.ess(draws, method="tail")).min(),
    }
    for name, value in theirs.items():
        print(f"{name}: {ours[name]:.6f} here, {value:.6f} by ArviZ")
        np.testing.assert_allclose(ours[name], value, rtol=1e-4 if name == "max_rhat" else 1e-2)


def check_complex() -> None:
    run("simulate waves --complex --rows 20 -o complex.npy")
    run("fit complex.npy -o complex.nc")
    run("predict complex.nc -o out.nc")
    run("predict complex.nc -o out.npy")
    mean = xarray.load_dataset("out.nc", auto_complex=True)["mean"]
    np.testing.assert_array_equal(mean, np.load("out.npy"))
    assert abs(mean - np.load("complex.npy")).max() < 0.5


def check_no_modes() -> None:
    run("simulate waves --rows 50 --modes 0 -o noise.npy")
    run("fit noise.npy -o noise.nc")
    assert xarray.load_dataset("noise.nc").frequency.size == 0
    assert arviz.from_netcdf("noise.nc").posterior.noise.size > 0


def check_data_trees() -> None:
    """Groups inherit the root's dimensions, so no name may have two sizes."""
    run("simulate waves --rows 30 --times 200 --modes 1 --driven --gaps 0.1 -o table.csv")
    run("fit table.csv -o forced.nc")
    run("simulate waves --grid 3x4 --modes 1 -o clash.npy")
    clash = xarray.DataArray(np.load("clash.npy"), dims=("member", "row", "time"))
    clash.assign_coords(row=np.arange(4.0)).to_dataset(name="u").to_netcdf("clash.nc")
    run("fit clash.nc -o clash-fit.nc")
    for name in ("fit.nc", "forced.nc", "clash-fit.nc", "complex.nc", "noise.nc"):
        with xarray.open_datatree(name) as tree:
            assert tree.attrs["format_version"] == 3
            assert tree["posterior"].frequency.sizes["mode"] == tree.damping_ratio.size
            assert ("forced" in tree["model"].children) == (name == "forced.nc")


def check_conventions() -> None:
    """The CF checker finds no error. Its table of standard names is compliance-checker's copy."""
    run("fit field.nc --time-unit years -o years.nc")
    run("predict years.nc -o years-out.nc")
    times = xarray.load_dataset("years-out.nc").time.values
    assert abs(times[-1] - xarray.load_dataset("field.nc").time.values[-1]).total_seconds() < 1e-3
    run("dmd clash.nc -o dmd.nc")
    run("vmf field.nc -o vmf.nc")
    names = str(files("compliance_checker") / "data" / "cf-standard-name-table.xml")
    Path("empty.xml").write_text("<table><version_number/><date/></table>")
    tables = ["-s", names, "-a", "empty.xml", "-r", "empty.xml"]
    for name in ("years.nc", "years-out.nc", "forced.nc", "complex.nc", "dmd.nc", "vmf.nc"):
        command = [str(Path(sys.executable).with_name("cfchecks")), *tables, "-v", "auto", name]
        report = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True).stdout
        assert "CF Version CF-1.8" in report and "ERRORS detected: 0" in report, report


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        field = write_field()
        summary = run("fit field.nc -o fit.nc")
        check_grid(field)
        check_diagnostics(summary["diagnostics"])
        check_complex()
        check_no_modes()
        check_data_trees()
        check_conventions()


if __name__ == "__main__":
    main()

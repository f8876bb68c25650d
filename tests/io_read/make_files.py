"""Write the small files under files/ with the tools that users write theirs with.

Each holds 100 i + 10 j + t at cell (i, j) of a 2 x 3 grid and time t of 4; complex ones add the
negative of that as the imaginary part. They also seed the fuzzers.
"""

from pathlib import Path
from typing import Literal

import h5py
import netCDF4
import numpy as np
import scipy.io

DIRECTORY = Path(__file__).parent / "files"
FIELD = np.fromfunction(lambda i, j, t: 100 * i + 10 * j + t, (2, 3, 4))
WAVE = FIELD * (1 - 1j)
TIMES = 0.5 * np.arange(4)


def write_numpy() -> None:
    np.save(DIRECTORY / "real.npy", FIELD)
    np.save(DIRECTORY / "real_fortran_half.npy", np.asfortranarray(FIELD.astype(">f2")))
    np.save(DIRECTORY / "complex_single.npy", WAVE.astype("c8"))
    np.savez(DIRECTORY / "stored.npz", u=FIELD, t=TIMES, title="run 1")
    dates = np.datetime64("2024-02-28T00", "ns") + np.timedelta64(12, "h") * np.arange(4)
    np.savez_compressed(DIRECTORY / "deflated.npz", u=np.asfortranarray(FIELD), time=dates)


def write_matlab() -> None:
    scipy.io.savemat(DIRECTORY / "real_v6.mat", {"U": FIELD.astype("i2"), "t": TIMES, "by": "me"})
    scipy.io.savemat(DIRECTORY / "square.mat", {"u": np.eye(3), "t": np.arange(3.0)})
    fields = {"run": {"psi": WAVE, "dt": 0.5, "x": [7.0, 8.0]}}
    scipy.io.savemat(DIRECTORY / "complex_v7.mat", fields, do_compression=True)
    pairs = np.ascontiguousarray(WAVE.T).view([("real", "f8"), ("imag", "f8")])
    with h5py.File(DIRECTORY / "complex_v73.mat", "w", userblock_size=512) as file:
        file.create_dataset("Z", data=pairs).attrs["MATLAB_class"] = np.bytes_("double")
    with (DIRECTORY / "complex_v73.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_hdf5() -> None:
    with h5py.File(DIRECTORY / "complex_h5py.h5", "w", libver="v108") as file:
        file.create_dataset("run/psi", data=np.moveaxis(WAVE, 2, 0), compression="gzip")
        file["time"] = TIMES
    with h5py.File(DIRECTORY / "lzf.h5", "w", libver="v108") as file:
        file.create_dataset("u", data=FIELD, compression="lzf")


def write_hdf5_links() -> None:
    with h5py.File(DIRECTORY / "soft_links.h5", "w", libver="v108") as file:
        file["raw/0001"] = FIELD
        file["clock"] = TIMES
        file["u"] = h5py.SoftLink("/raw/0001")
        file["time"] = h5py.SoftLink("/clock")
        file["raw/parent"] = h5py.SoftLink("/")
    with h5py.File(DIRECTORY / "broken_links.h5", "w", libver="v108") as file:
        file["energy"] = TIMES
        file["velocity"] = h5py.ExternalLink("soft_links.h5", "/u")
        file["vorticity"] = h5py.SoftLink("/absent")


def write_conventions() -> None:
    """Ragged stations whose values are 10 station + time, and a field with WRF's text times."""
    with netCDF4.Dataset(DIRECTORY / "ragged.nc", "w", format="NETCDF3_CLASSIC") as file:
        for dimension, size in (("station", 2), ("obs", 5), ("length", 4)):
            file.createDimension(dimension, size)
        file.createVariable("row_size", "i4", ("station",))[:] = [2, 3]
        file["row_size"].sample_dimension = "obs"
        names = file.createVariable("name", "S1", ("station", "length"))
        names[:] = np.array([list("Vigo"), list("Cork")], "S1")
        names.cf_role = "timeseries_id"
        file.createVariable("time", "f4", ("obs",))[:] = [0, 2, 1, 2, 3]
        file["time"].units = "days since 2000-01-01"
        file.createVariable("level", "f4", ("obs",))[:] = [0, 2, 11, 12, 13]
    with netCDF4.Dataset(DIRECTORY / "text_times.nc", "w", format="NETCDF3_CLASSIC") as file:
        for dimension, size in (("Time", 4), ("j", 2), ("i", 3), ("length", 19)):
            file.createDimension(dimension, size)
        dates = [list(f"2024-02-29_{3 * t:02d}:00:00") for t in range(4)]
        file.createVariable("Times", "S1", ("Time", "length"))[:] = np.array(dates, "S1")
        file.createVariable("crs", "S1").grid_mapping_name = "lambert_conformal_conic"
        file.createVariable("XLAT", "f4", ("Time", "j", "i"))[:] = [[0, 0, 0], [60, 60, 60]]
        file["XLAT"].units = "degree_north"
        file.createVariable("T2", "f4", ("Time", "j", "i"))[:] = np.moveaxis(FIELD, 2, 0)
        file["T2"].grid_mapping = "crs"


def write_classic_netcdf(
    name: str, version: Literal["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA"]
) -> None:
    with netCDF4.Dataset(DIRECTORY / name, "w", format=version) as file:
        for dimension, size in (("time", None), ("y", 2), ("x", 3)):
            file.createDimension(dimension, size)
        packed = file.createVariable("u", "i2", ("time", "y", "x"), fill_value=-99)
        valid = np.array([-9, 999], "i2")
        packed.setncatts({"scale_factor": 0.5, "add_offset": 3.0, "valid_range": valid})
        packed[:] = np.moveaxis(FIELD, 2, 0)
        file.createVariable("time", "f4", ("time",))[:] = TIMES
        file["time"].units = "days since 2000-01-01"
        file.createVariable("y", "f8", ("y",))[:] = [0, 60]


if __name__ == "__main__":
    write_numpy()
    write_matlab()
    write_hdf5()
    write_hdf5_links()
    write_conventions()
    write_classic_netcdf("real_classic.nc", "NETCDF3_CLASSIC")
    write_classic_netcdf("real_cdf5.nc", "NETCDF3_64BIT_DATA")

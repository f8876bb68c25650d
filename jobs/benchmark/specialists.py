"""Times a specialist's tool on one file, from loading it to the result, and prints JSON."""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from functools import partial

import netCDF4
import numpy as np
import pandas as pd
import utide
from pyoma2.algorithms import SSI
from pyoma2.setup import SingleSetup
from signals import Array
from statsmodels.tsa.statespace.sarimax import SARIMAX


def run_utide(path: str, method: str, conf_int: str) -> None:
    levels = np.load(path)[0]
    dates = pd.date_range("2010", periods=len(levels), freq="h")
    utide.solve(dates, levels, lat=21.3, method=method, conf_int=conf_int, verbose=False)


def run_ssi(path: str, calc_unc: bool) -> None:
    setup = SingleSetup(np.load(path).T, fs=100)
    setup.add_algorithms(SSI(name="ssi", method="cov", br=30, ordmax=60, calc_unc=calc_unc))
    setup.run_all()


def run_arima(path: str) -> None:
    SARIMAX(np.load(path)[0], order=(0, 1, 1), seasonal_order=(0, 1, 1, 12)).fit(disp=0)


def form_gram(path: str) -> None:
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        values = file["sst"][:]
    rows = values.reshape(len(values), -1).astype(float)
    np.dot(rows, rows.T)


def iterate_svd(values: Array, is_hidden: Array, rank: int) -> None:
    """DINEOF's inner loop: until the fills change by under 1e-3 of the data's deviation."""
    tolerance = 1e-3 * values[~is_hidden].std()
    for _ in range(300):
        vectors = np.linalg.eigh(values.T @ values)[1][:, -rank:]
        fills = (values @ vectors @ vectors.T)[is_hidden]
        change = np.sqrt(np.mean((fills - values[is_hidden]) ** 2))
        values[is_hidden] = fills
        if change < tolerance:
            return


def run_dineof(path: str) -> None:
    """Beckers and Rixen (2003): adds EOFs until three in a row do not improve 3% held-out values."""
    given = np.load(path)
    is_missing = np.isnan(given)
    means = np.nanmean(given, axis=1, keepdims=True)
    is_held_out = ~is_missing & (np.random.default_rng(0).random(given.shape) < 0.03)
    anomalies = given - means
    values = np.where(is_missing | is_held_out, 0, anomalies)
    best_error, best_rank, best_values = np.inf, 0, values
    rank = 0
    while rank < best_rank + 3:
        rank += 1
        iterate_svd(values, is_missing | is_held_out, rank)
        error = np.mean((values - anomalies)[is_held_out] ** 2)
        if error < best_error:
            best_error, best_rank, best_values = error, rank, values.copy()
    values = np.where(is_missing, best_values, anomalies)
    iterate_svd(values, is_missing, best_rank)
    np.save(path.replace(".npy", "_dineof.npy"), values + means)


TOOLS: dict[str, Callable[[str], None]] = {
    "utide_robust": partial(run_utide, method="robust", conf_int="MC"),
    "utide_plain": partial(run_utide, method="ols", conf_int="linear"),
    "ssi_uncertain": partial(run_ssi, calc_unc=True),
    "ssi_plain": partial(run_ssi, calc_unc=False),
    "arima": run_arima,
    "gram": form_gram,
    "dineof": run_dineof,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=list(TOOLS))
    parser.add_argument("path")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 8:
        start = time.perf_counter()
        TOOLS[arguments.tool](arguments.path)
        seconds.append(time.perf_counter() - start)
    print("\n" + json.dumps({"seconds": min(seconds)}))


if __name__ == "__main__":
    main()

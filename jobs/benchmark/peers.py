"""Times one of PyDMD's routes to error bars on .npy files, from loading to the last trial."""

import argparse
import json
import signal
import time
import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydmd import BOPDMD
from scipy.sparse.linalg import svds

Array: TypeAlias = NDArray[Any]
TRIALS = 100


def leading_svd(data: Array, rank: int) -> tuple[Array, Array, Array]:
    """From the Gram matrix of the smaller side, or by Lanczos if even that is large."""
    if min(data.shape) > 1000:
        left, values, right = svds(data, rank)
        return left, values, right
    if data.shape[0] < data.shape[1]:
        right, values, left = leading_svd(data.conj().T, rank)
        return left.conj().T, values, right.conj().T
    adjoint = data.conj().T if np.iscomplexobj(data) else data.T
    energies, vectors = np.linalg.eigh(adjoint @ data)
    values, vectors = np.sqrt(energies[::-1][:rank]), vectors[:, ::-1][:, :rank]
    return data @ (vectors / values), values, vectors.conj().T


def fill_by_svd(data: Array, rank: int) -> None:
    """Replaces gaps by a low-rank fit until they move by under 1e-4 of their size."""
    gaps = np.isnan(data)
    data[gaps] = 0
    change = np.inf
    while change >= 1e-4:
        left, values, right = leading_svd(data, rank)
        fill = ((left * values) @ right)[gaps]
        change = float(np.linalg.norm(fill - data[gaps]) / np.linalg.norm(fill))
        data[gaps] = fill


def bagged(route: str, data: Array, rank: int) -> BOPDMD:
    """`plain` is `fit`; `economical` is `fit_econ`; `started` also gives it DMD's eigenvalues."""
    times = np.arange(data.shape[1])
    if route == "plain":
        return BOPDMD(svd_rank=rank, num_trials=TRIALS).fit(data, times)
    left, values, right = leading_svd(data, rank)
    start = None
    if route == "started":
        step = right[:, 1:] @ np.linalg.pinv(right[:, :-1])
        start = np.log(np.linalg.eigvals(step).astype(complex))
    model = BOPDMD(svd_rank=rank, num_trials=TRIALS, proj_basis=left, init_alpha=start)
    return model.fit_econ(values, right, times)


def hidden_errors(arguments: argparse.Namespace, model: BOPDMD, filled: Array) -> dict[str, float]:
    """The RMSE in the gaps of our prediction, and of the better of the peer's two."""
    gaps = np.isnan(np.load(arguments.files[0]))
    truth = np.load(arguments.truth)[gaps]
    waves = np.exp(np.outer(model.eigs, np.arange(gaps.shape[1])))
    modelled = ((model.modes * model.amplitudes) @ waves).real

    def error(values: Array) -> float:
        return float(np.sqrt(np.mean((values[gaps] - truth) ** 2)))

    return {"ours": error(np.load(arguments.ours)), "theirs": min(error(filled), error(modelled))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("route", choices=["plain", "economical", "started"])
    parser.add_argument("rank", type=int)
    parser.add_argument("limit", type=float, help="seconds after which SIGALRM ends the run")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--truth", help="the data have gaps, and this file their clean values")
    parser.add_argument("--ours", help="our prediction of them")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    signal.setitimer(signal.ITIMER_REAL, arguments.limit)
    start = time.perf_counter()
    for path in arguments.files:
        data = np.load(path)
        if arguments.truth:
            fill_by_svd(data, arguments.rank)
        model = bagged(arguments.route, data, arguments.rank)
    result = {"seconds": time.perf_counter() - start}
    signal.setitimer(signal.ITIMER_REAL, 0)
    if arguments.truth:
        result |= hidden_errors(arguments, model, data)
    print("\n" + json.dumps(result))


if __name__ == "__main__":
    main()

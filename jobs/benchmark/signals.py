"""Simulated records of many kinds, as arrays of rows × times."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import netCDF4
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.integrate import odeint
from scipy.signal import lfilter

Array: TypeAlias = NDArray[Any]
# Takes a generator, the row count and the time count.
Signal: TypeAlias = Callable[[Generator, int, int], Array]


def mix_factors(rng: Generator, row_count: int, factors: Array) -> Array:
    return rng.normal(size=(row_count, len(factors))) @ factors


def make_damped_waves(rng: Generator, row_count: int, time_count: int) -> Array:
    count = rng.integers(1, 7)
    rates = 1j * rng.uniform(0.1, 3, count) - rng.exponential(1, count) / time_count
    waves = np.exp(np.outer(rates, np.arange(time_count)))
    return mix_factors(rng, row_count, np.vstack([waves.real, waves.imag]))


def make_resonances(rng: Generator, row_count: int, time_count: int) -> Array:
    """Three oscillators under white forces."""
    responses = np.array(
        [
            lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], rng.normal(size=time_count))
            for radius, angle in zip(rng.uniform(0.97, 0.995, 3), rng.uniform(0.15, 1.3, 3))
        ]
    )
    return mix_factors(rng, row_count, responses / responses.std(axis=1, keepdims=True))


def make_red_noise(rng: Generator, row_count: int, time_count: int) -> Array:
    forces = rng.normal(size=(rng.integers(1, 12), time_count))
    return mix_factors(rng, row_count, lfilter([1], [1, -rng.uniform(0.5, 1)], forces))


def make_white_noise(rng: Generator, row_count: int, time_count: int) -> Array:
    return rng.normal(size=(row_count, time_count))


def make_straight_line(rng: Generator, row_count: int, time_count: int) -> Array:
    return mix_factors(rng, row_count, np.vander(np.linspace(0, 1, time_count), 2).T)


def make_seasonal_trend(rng: Generator, row_count: int, time_count: int) -> Array:
    times = np.arange(time_count)
    phases = 2 * np.pi * times / rng.choice([12, 24, 52.18])
    weather = lfilter([0.2], [1, -0.9], rng.normal(size=time_count))
    factors = [np.sin(phases), np.cos(phases), np.sin(2 * phases) / 3, times / time_count, weather]
    return mix_factors(rng, row_count, np.array(factors))


def make_moving_front(rng: Generator, row_count: int, time_count: int) -> Array:
    positions = (np.arange(row_count)[:, None] + 0.5) / row_count
    return np.tanh((positions - np.linspace(0.1, 0.9, time_count)) / rng.uniform(0.02, 0.1))


def make_chirp(rng: Generator, row_count: int, time_count: int) -> Array:
    phases = np.cumsum(rng.uniform(0.2, 1) * np.linspace(1, rng.uniform(1.02, 1.5), time_count))
    return mix_factors(rng, row_count, np.array([np.cos(phases), np.sin(phases)]))


def make_limit_cycle(rng: Generator, row_count: int, time_count: int) -> Array:
    """Van der Pol's oscillator."""
    mu = rng.uniform(0.5, 3)
    times = np.r_[0, 40 + 0.2 * np.arange(time_count)]
    states = odeint(
        lambda y, _: [y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]], [2, 0], times, mxstep=10**5
    )
    return mix_factors(rng, row_count, states[1:].T)


def make_lorenz(rng: Generator, row_count: int, time_count: int) -> Array:
    states = odeint(
        lambda y, _: [10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]],
        rng.normal(size=3),
        np.r_[0, 10 + 0.02 * np.arange(time_count)],
        mxstep=10**5,
    )
    return mix_factors(rng, row_count, states[1:].T)


SIGNALS: dict[str, Signal] = {
    "damped waves": make_damped_waves,
    "resonances": make_resonances,
    "red noise": make_red_noise,
    "white noise": make_white_noise,
    "straight line": make_straight_line,
    "seasonal trend": make_seasonal_trend,
    "moving front": make_moving_front,
    "chirp": make_chirp,
    "limit cycle": make_limit_cycle,
    "Lorenz": make_lorenz,
}


def add_noise(rng: Generator, values: Array, relative_sd: float) -> Array:
    return values + relative_sd * values.std() * rng.normal(size=values.shape)


def hide_scattered(rng: Generator, values: Array, share: float) -> Array:
    return np.where(rng.random(values.shape) < share, np.nan, values)


def hide_blocks(rng: Generator, values: Array, block_length: int) -> Array:
    """Hides about a tenth of each row."""
    hidden = values.copy()
    for row in hidden:
        for first in rng.integers(0, len(row), max(len(row) // (10 * block_length), 1)):
            row[first : first + block_length] = np.nan
    return hidden


def write_compressed_field(rng: Generator, path: Path) -> None:
    """300 months on 400 × 500 cells: an annual cycle in 30 red patterns, a chunk per snapshot."""
    time_count, shape = 300, (400, 500)
    y, x = np.meshgrid(*(np.linspace(0, np.pi, size) for size in shape), indexing="ij")
    patterns = np.array(
        [
            np.cos(i * y + 3 * rng.random()) * np.cos(j * x + 3 * rng.random()) / (1 + i + j)
            for i, j in np.ndindex(6, 5)
        ],
        np.float32,
    )
    factors = lfilter([0.6], [1, -0.8], rng.normal(size=(len(patterns), time_count)))
    phases = 2 * np.pi * np.arange(time_count) / 12
    factors[1:3] += 6 * np.array([np.cos(phases), np.sin(phases)])
    with netCDF4.Dataset(path, "w") as file:
        for name, size in zip(("time", "lat", "lon"), (time_count, *shape)):
            file.createDimension(name, size)
        file.createVariable("time", "f8", ("time",))[:] = np.arange(time_count)
        variable = file.createVariable(
            "sst", "f4", ("time", "lat", "lon"), zlib=True, complevel=1, chunksizes=(1, *shape)
        )
        for t, weights in enumerate(factors.T.astype(np.float32)):
            variable[t] = 285 + np.tensordot(weights, patterns, 1) + rng.normal(0, 0.2, shape)

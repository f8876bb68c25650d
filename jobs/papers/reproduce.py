"""Repeats the two papers' experiments through the command line."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
ROOT = Path(__file__).resolve().parents[2]
PAPERS_CHAIN = "--warmup 5000 --draws 2500"
PAPERS_MODEL = "--prior vmf --forcing none --offset off --no-widen"


def run(command: str) -> Any:
    words = [str(ROOT / "build" / "bin" / "bayesdyn"), *command.split(), "--json", "-q"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode == 3:
        print(f"Not converged: {command}", file=sys.stderr)
    elif done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def predicted(command: str) -> tuple[Any, list[Array]]:
    """The summary of `fit` or `baseline`, and its mean, lower and upper arrays."""
    if command.startswith("fit"):
        summary = run(f"{command} -o fit.nc")
        run("predict fit.nc -o band.npy")
    else:
        summary = run(f"{command} -o band.npy")
    return summary, [np.load(f"band{part}.npy") for part in ("", "_lower", "_upper")]


def table(*rows: list[str]) -> None:
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    print("\n".join(["", lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]), flush=True)


def panels(rows: int, columns: int, height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(10, height), layout="constrained")
    return figure, figure.subplots(rows, columns, sharex=True).flat


def save(figure: Figure, name: str) -> None:
    (ROOT / "docs" / "papers").mkdir(exist_ok=True)
    figure.savefig(ROOT / "docs" / "papers" / f"{name}.png", dpi=80)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def projected_dmd(name: str, data: Array, rank: int) -> tuple[Any, Array]:
    """`dmd` writes no field, so NumPy makes it, and must agree on the RMSE."""
    summary = run(f"dmd {name}.npy --method projected --rank {rank}")
    subspace = np.linalg.svd(data[:, :-1], full_matrices=False)[0][:, :rank]
    reduced = subspace.conj().T @ data
    step = reduced[:, 1:] @ np.linalg.pinv(reduced[:, :-1])
    states = [np.linalg.matrix_power(step, t) @ reduced[:, 0] for t in range(data.shape[1])]
    field = subspace @ np.transpose(states)
    assert abs(rms(field - data) / summary["rmse"] - 1) < 1e-6
    return summary, field


def equations() -> None:
    """The first paper's RMSEs, and its figures 1 and 2."""
    columns = []
    for name, rank, duration, published in (
        ("nlse", 4, 2 * np.pi, ["0.083", "0.005", "0.057"]),
        ("burgers", 7, 30, ["0.009", "0.130", "0.013"]),
    ):
        run(f"simulate {name} -o {name}.npy")
        data = np.load(f"{name}.npy")
        dmd, field = projected_dmd(name, data, rank)
        given = f"{name}.npy --rank {rank}"
        conventional, gibbs = predicted(f"baseline {given} {PAPERS_CHAIN}")
        per_time, bands = predicted(f"fit {given} {PAPERS_MODEL} --per-time")
        others = [
            run(f"fit {given} {PAPERS_MODEL}"),
            run(f"fit {given} --forcing none --offset off"),
            run(f"dmd {given} --method optimized"),
        ]
        columns.append([*published, "", "", ""])
        columns.append([f"{each['rmse']:.3g}" for each in (dmd, conventional, per_time, *others)])

        figure, axes = panels(2, 4, 4.6)
        fields = {"Data": data, "DMD": field, "Conventional": gibbs[0], "VMF": bands[0]}
        where = {"extent": (0, duration, -15, 15), "origin": "lower", "aspect": "auto"}
        largest = max(np.abs(values - data).max() for values in fields.values())
        for k, (title, values) in enumerate(fields.items()):
            image = axes[k].imshow(np.abs(values), vmin=0, vmax=np.abs(data).max(), **where)
            errors = axes[4 + k].imshow(
                np.abs(values - data) + 1e-9, norm=LogNorm(largest / 1000, largest), **where
            )
            axes[k].set_title(title)
            axes[4 + k].set(title=f"RMSE {rms(values - data):.2g}", xlabel="time")
        axes[4].set_visible(False)
        axes[0].set_ylabel("x")
        figure.colorbar(image, label="magnitude")
        figure.colorbar(errors, label="error")
        save(figure, name)
    methods = [
        "Projected DMD",
        "Conventional Bayesian DMD",
        "VMF prior, equation 17",
        "VMF prior, equation 19",
        "Centred prior",
        "Least squares",
    ]
    heading = ["Method", "Schrödinger, published", "Ours", "Burgers, published", "Ours"]
    table(heading, *(list(row) for row in zip(methods, *columns, strict=True)))


def gyroscopes() -> None:
    """The first paper's figures 3 and 4. No method sees the hidden values."""
    if not os.environ.get("BAYESDYN_DATA"):
        print("\nThe gyroscopes are skipped: BAYESDYN_DATA is not set.")
        return
    folder = Path(os.environ["BAYESDYN_DATA"])
    Path("gyro.csv").symlink_to(folder / "gyro.csv")
    names = (folder / "gyro.csv").read_text().splitlines()[0].replace("gyro_", "").split(",")
    given, truth = (
        np.genfromtxt(folder / name, delimiter=",", skip_header=1)
        for name in ("gyro.csv", "gyro_true.csv")
    )
    hidden = np.isnan(given)
    figure, axes = panels(1, 2, 3.6)
    for axis, title, values in zip(axes, ("Recorded", "Given"), (truth, given), strict=True):
        image = axis.imshow(values.T, aspect="auto", vmin=-1, vmax=1, interpolation="nearest")
        axis.set(title=title, xlabel="sample", yticks=range(len(names)), yticklabels=names)
    figure.colorbar(image)
    save(figure, "gyroscope-data")

    bands = {
        title: predicted(command)[1]
        for title, command in {
            "VAR(2)": f"baseline gyro.csv --method var {PAPERS_CHAIN}",
            "VMF prior, rank 2": f"fit gyro.csv --rank 2 {PAPERS_MODEL}",
            "Conventional Bayesian DMD, rank 2": f"baseline gyro.csv --rank 2 {PAPERS_CHAIN}",
            "`fit --rank 2 --forcing none`": "fit gyro.csv --rank 2 --forcing none",
            "`fit` with no options": "fit gyro.csv",
        }.items()
    }
    rows = []
    for title, (mean, lower, upper) in bands.items():
        inside = (lower <= truth) & (truth <= upper)
        figures = rms((mean - truth)[hidden]), (upper - lower)[hidden].mean(), inside[hidden].mean()
        rows.append([title, *(f"{value:.3f}" for value in figures)])
    table(["Method", "RMSE", "Mean width", "Coverage"], *rows)

    figure, axes = panels(2, 2, 5.5)
    for axis, name in zip(axes, ("lf_x", "ls_y", "lt_z", "rs_y"), strict=True):
        d = names.index(name)
        for title, colour in (("VAR(2)", "grey"), ("VMF prior, rank 2", "red")):
            _, lower, upper = (part[:, d] for part in bands[title])
            axis.fill_between(range(len(lower)), lower, upper, color=colour, alpha=0.3, label=title)
        axis.plot(truth[:, d], "k:", label="Recorded")
        axis.plot(given[:, d], "k.", label="Given")
        axis.set_title(name)
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    save(figure, "gyroscope-bands")


def weak() -> None:
    """How often the intervals of one weak complex mode hold the truth."""
    models = {
        "Equation 17": f"{PAPERS_MODEL} --per-time",
        "Equation 19": PAPERS_MODEL,
        "Centred prior": "--forcing none --offset off",
    }
    sets = 100
    truth = {"frequency": 0.13, "growth": -0.002}
    mode = f"--frequency {truth['frequency']} --growth={truth['growth']} --amplitude 0.1 --noise 1"
    held = {title: np.zeros(2) for title in models}
    for seed in range(1, sets + 1):
        shape = f"--rows 2000 --times 60 --complex --random-shapes --seed {seed}"
        run(f"simulate waves {shape} {mode} -o weak.npy")
        for title, options in models.items():
            for found in run(f"fit weak.npy --rank 1 {options}")["modes"]:
                held[title] += [found[k]["lower"] <= truth[k] <= found[k]["upper"] for k in truth]
    rows = ([title, *(f"{n / sets:.2f}" for n in counts)] for title, counts in held.items())
    table(["Model", "Frequency", "Growth"], *rows)


def sphere() -> None:
    """The second paper's forces on the sphere, by EM at rising orders of the series."""
    run("simulate sphere --trajectories 3 --seed 1001 -o sphere.csv")
    truth = np.loadtxt("sphere_forces.csv", delimiter=",", skiprows=1)
    figure, axes = panels(2, 2, 5)
    for order in (1, 2, 3, 5):
        method = f"--method neumann-em --order {order}"
        run(f"lfm sphere.csv --system sphere_system.json {method} -o sphere.nc")
        with h5py.File("sphere.nc") as result:
            forces = result["force_mean"][:]
        for r in range(2):
            axes[r].plot(truth[:, 0], forces[:, r], label=f"Order {order}")
            axes[2 + r].plot(truth[:, 0], forces[:, r] - truth[:, 1 + r])
    for r in range(2):
        axes[r].plot(truth[:, 0], truth[:, 1 + r], "k:", label="Truth")
        axes[r].set_title(f"Force {r + 1}")
        axes[2 + r].set(title="Its error", xlabel="time")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    save(figure, "sphere")


def main() -> None:
    studies = {each.__name__: each for each in (equations, gyroscopes, weak, sphere)}
    if not set(sys.argv[1:]) <= studies.keys():
        sys.exit(f"The studies are: {', '.join(studies)}")
    for name in sys.argv[1:] or studies:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            studies[name]()


if __name__ == "__main__":
    main()

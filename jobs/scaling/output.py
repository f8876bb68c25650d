"""The study's table and plot."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Run:
    ranks: int
    simulated: bool
    compute: dict[str, float]
    communicate: dict[str, float]
    messages: int
    megabytes: float

    @property
    def seconds(self) -> float:
        return sum(self.compute.values()) + sum(self.communicate.values())

    @property
    def source(self) -> str:
        return "simulated" if self.simulated else "measured"


@dataclass(frozen=True)
class Study:
    title: str
    weak: bool
    runs: list[Run]

    def efficiency(self, run: Run) -> float:
        """Against the most efficient run of the same source on no more ranks."""

        def get_cost(other: Run) -> float:
            return other.seconds * (1 if self.weak else other.ranks)

        smaller = (o for o in self.runs if o.simulated == run.simulated and o.ranks <= run.ranks)
        return min(map(get_cost, smaller)) / get_cost(run)


def table_of(study: Study) -> str:
    phases = list(study.runs[0].compute)
    head = ["Ranks", "Source", "Seconds", "Efficiency", *phases, "Messages", "MB"]
    rows = [head, ["---"] * len(head)]
    for run in study.runs:
        split = [f"{run.compute[p]:.3f} + {run.communicate[p]:.3f}" for p in phases]
        totals = [f"{run.seconds:.3f}", f"{study.efficiency(run):.0%}"]
        traffic = [str(run.messages), f"{run.megabytes:.1f}"]
        rows.append([f"{run.ranks:,}", run.source, *totals, *split, *traffic])
    lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    key = "Each phase gives a rank's seconds of computing + communicating."
    return f"## {study.title}\n\n{key}\n\n{lines}"


def plot(studies: list[Study], path: Path) -> None:
    figure = Figure(figsize=(12, 4 * len(studies)), layout="constrained")
    grid = figure.subplots(len(studies), 2, squeeze=False)
    for study, (curve, bars) in zip(studies, grid):
        for source, style in (("measured", "ko-"), ("simulated", "C0s--")):
            runs = [run for run in study.runs if run.source == source]
            if runs:
                percent = [100 * study.efficiency(run) for run in runs]
                curve.plot([run.ranks for run in runs], percent, style, label=source)
        ranks = sorted({run.ranks for run in study.runs})
        curve.set_xscale("log", base=2)
        curve.set_xticks(ranks, [str(count) for count in ranks])
        curve.set(xlabel="ranks", ylabel="parallel efficiency (%)", ylim=(0, None))
        curve.set_title(study.title, fontsize="medium")
        curve.grid(alpha=0.3)
        curve.legend()

        names = [f"{run.ranks}\n{run.source[:3]}." for run in study.runs]
        parts = {p: [run.compute[p] for run in study.runs] for p in study.runs[0].compute}
        parts["communication"] = [sum(run.communicate.values()) for run in study.runs]
        tops = [0.0] * len(names)
        for name, seconds in parts.items():
            bars.bar(names, seconds, bottom=tops, label=name)
            tops = [top + part for top, part in zip(tops, seconds)]
        bars.set(xlabel="ranks", ylabel="seconds")
        bars.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path, dpi=80)

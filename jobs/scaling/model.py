"""What a rank's counted messages would cost on a larger machine."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Network:
    """A message of n bytes takes latency + n / bandwidth, with all ranks sending at once."""

    latency: float
    bandwidth: float

    def seconds(self, kind: str, size: float, ranks: int) -> float:
        """One collective in which each rank gives `size` bytes."""
        rounds = math.ceil(math.log2(ranks))
        transfer = size / self.bandwidth
        if kind in ("reduce", "broadcast"):
            # Whole messages along a tree, or pieces of them there and back.
            tree = rounds * (self.latency + transfer)
            return min(tree, 2 * rounds * self.latency + 2 * transfer)
        if kind == "gather":
            return rounds * self.latency + (ranks - 1) * transfer
        if kind == "exchange":
            return (ranks - 1) * self.latency + transfer
        if kind == "split":
            agreement = self.seconds("reduce", size, ranks)
            return self.seconds("gather", size, ranks) + 2 * agreement
        raise ValueError(f"no model for a message of the kind {kind}")

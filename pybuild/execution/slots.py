"""A resource whose units are told apart by number, as GPUs are."""

import math


class Slots:
    """A job takes a share of one slot, or several whole ones. If it wants more than there are, all."""

    def __init__(self, count: float) -> None:
        self._loads = [0.0] * max(1, int(count))

    def has_room(self, amount: float) -> bool:
        return sum(load + min(amount, 1) <= 1 for load in self._loads) >= self._count(amount)

    def take(self, amount: float) -> list[int]:
        emptiest = sorted(range(len(self._loads)), key=self._loads.__getitem__)[: self._count(amount)]
        for slot in emptiest:
            self._loads[slot] += min(amount, 1)
        return sorted(emptiest)

    def release(self, slots: list[int], amount: float) -> None:
        for slot in slots:
            self._loads[slot] -= min(amount, 1)

    def _count(self, amount: float) -> int:
        return min(math.ceil(amount), len(self._loads))

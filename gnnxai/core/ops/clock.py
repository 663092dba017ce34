"""A clock that stands still while Numba compiles a kernel or loads one from disk.

That happens once, to whichever method comes first, and so is no part of a method's time.
"""

from time import perf_counter

from numba.core import event


class _Clock(event.Listener):
    def __init__(self) -> None:
        self.depth, self.stopped_at, self.lost = 0, 0.0, 0.0

    def on_start(self, _: event.Event) -> None:
        if not self.depth:
            self.stopped_at = perf_counter()
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        if not self.depth:
            self.lost += perf_counter() - self.stopped_at

    def __call__(self) -> float:
        return (self.stopped_at if self.depth else perf_counter()) - self.lost


clock = _Clock()
event.register("numba:compiler_lock", clock)

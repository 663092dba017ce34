"""A written plan that several processes work through, and the time that it will still take."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from gnnxai.experiments.plan import Step


def seconds_left(cells: Sequence[str], done: Mapping[int, float], pace: float) -> float:
    """A job takes as long as those of its cell did, or else as the average job did.

    `done` holds the seconds of finished jobs, and `pace` is the time that passes per such second.
    """
    times: dict[str, list[float]] = {}
    for number, seconds in done.items():
        times.setdefault(cells[number], []).append(seconds)
    means, usual = {cell: fmean(each) for cell, each in times.items()}, fmean(done.values())
    return pace * sum(means.get(cell, usual) for n, cell in enumerate(cells) if n not in done)


class Queue:
    """Its state lies beside the plan's file."""

    def __init__(self, path: Path) -> None:
        self.steps, self.started = Step.read(path), path.stat().st_mtime
        self.folder = path.with_suffix(".taken")
        self.folder.mkdir(exist_ok=True)

    @property
    def waiting(self) -> int:
        return len(self.steps) - len([*self.folder.glob("[0-9]*")])

    def take(self) -> Iterator[int]:
        """Each job that no other process has taken. One that dies is not given out again."""
        for number in range(len(self.steps)):
            try:
                (self.folder / str(number)).touch(exist_ok=False)
            except FileExistsError:
                continue
            yield number

    def finished(self, number: int, seconds: float, once: float) -> None:
        """Of its `seconds`, `once` went on work that its cell's other jobs will not repeat."""
        with (self.folder / "times").open("a") as file:
            file.write(f"{number} {seconds:.3f} {once:.3f}\n")

    def left(self) -> str:
        """The time left in words, or nothing before the first job has finished."""
        path = self.folder / "times"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        rows = [[*map(float, line.split())] for line in lines]
        if not rows:
            return ""
        pace = (time.time() - self.started) / max(1e-3, sum(row[1] for row in rows))
        done, cells = {int(n): all_ - once for n, all_, once in rows}, [s.cell for s in self.steps]
        minutes = max(1, round(seconds_left(cells, done, min(1, pace)) / 60))
        rough = not {cells[number] for number in done}.issuperset(cells)
        hours = f"{minutes // 60} h " * (minutes >= 60)
        return f", {'at a guess' if rough else 'about'} {hours}{minutes % 60} min left"

"""Long loops: their progress bars, shown only inside `show_progress()`, and their early end."""

from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
_shown: ContextVar[bool] = ContextVar("progress", default=False)
_stop: ContextVar[Event | None] = ContextVar("stop", default=None)


@contextmanager
def show_progress(shown: bool = True) -> Iterator[None]:
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def stop_with(event: Event) -> None:
    """In a worker thread: end its loops at their next item once `event` is set."""
    _stop.set(event)


def stoppable(items: Iterable[T]) -> Iterator[T]:
    stop = _stop.get()
    for item in items:
        if stop is not None and stop.is_set():
            raise CancelledError
        yield item


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    return tqdm(items, desc=label, total=total, leave=False) if _shown.get() else stoppable(items)

"""Independent chunks on separate cores, which scales better than threads inside an operation."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

import torch

from gnnxai.core.system.progress import progress, stop_with

T = TypeVar("T")
R = TypeVar("R")
# Python code between operations holds the GIL, so more workers than this only wait.
MAX_WORKERS = 4


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def workers(device: torch.device) -> int:
    return min(torch.get_num_threads(), MAX_WORKERS) if device.type == "cpu" else 1


def _start_worker(stop: Event) -> None:
    torch.set_num_threads(1)
    stop_with(stop)


def parallel_map(
    function: Callable[[T], R], items: Sequence[T], device: torch.device, label: str
) -> list[R]:
    threads, count = torch.get_num_threads(), min(workers(device), len(items))
    if count < 2:
        return [function(item) for item in (progress(items, label) if len(items) > 1 else items)]
    stop = Event()
    pool = ThreadPoolExecutor(count, initializer=_start_worker, initargs=(stop,))
    try:
        return list(progress(pool.map(function, items), label, len(items)))
    finally:
        stop.set()  # after Ctrl-C or an error, nobody waits for the others' work
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)

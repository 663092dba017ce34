"""Local worker processes: one that dies fails one job, and none outlives the command."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from joblib import cpu_count, register_parallel_backend
from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import BACKENDS, ThreadingBackend

from gnnxai.__main__ import start_worker

_ALIVE = "GNNXAI_COMMAND_LOCK"
_GPUS = "CUDA_VISIBLE_DEVICES"
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _Separate(ThreadingBackend):
    """Each thread drives a process of its own. joblib's shared pool would end with any of them."""

    def __init__(self, died: Callable[[], Any], **options: Any) -> None:
        super().__init__(**options)
        self.died, self.guard, self.open = died, threading.Lock(), True
        self.processes: dict[int, ProcessPoolExecutor] = {}
        self.places: dict[int, int] = {}  # a thread's new process takes its dead one's GPU

    def _environment(self, thread: int) -> dict[str, str]:
        """The worker's share of the cores, and one of the visible GPUs, each in turn."""
        share = str(max(1, cpu_count() // self._n_jobs))
        found = {name: os.environ.get(name, share) for name in _THREADS}
        place, count = self.places.setdefault(thread, len(self.places)), torch.cuda.device_count()
        if count > 1:
            visible = os.environ.get(_GPUS, ",".join(map(str, range(count)))).split(",")
            found[_GPUS] = visible[place % count]
        return found

    def _call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        thread = threading.get_ident()
        with self.guard:
            if not self.open:
                return self.died()
            if thread not in self.processes:
                self.processes[thread] = ProcessPoolExecutor(
                    1,
                    initializer=start_worker,
                    env=self._environment(thread),
                )
            process = self.processes[thread]
        try:
            return process.submit(function, *args, **kwargs).result()
        except BrokenExecutor:
            with self.guard:
                self.processes.pop(thread, None)
            return self.died()

    def submit(self, func: Any, callback: Any = None) -> Any:
        return super().submit(lambda: [self._call(*item) for item in func.items], callback)

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self.terminate(kill=True)

    def terminate(self, kill: bool = False) -> None:
        with self.guard:
            self.open, processes, self.processes = False, self.processes, {}
        for process in processes.values():
            process.shutdown(kill_workers=kill)
        super().terminate()


@contextmanager
def supervised(died: Callable[[], Any]) -> Iterator[None]:
    """Launch jobs inside this block. `died` gives the return value of a job whose process died."""
    usual = BACKENDS["loky"]  # Hydra's joblib launcher asks for this one by name
    register_parallel_backend("loky", partial(_Separate, died))
    try:
        with tempfile.TemporaryDirectory() as folder, FileLock(Path(folder, "alive")) as lock:
            os.environ[_ALIVE] = f"{os.getpid()} {lock.lock_file}"
            yield
    finally:
        os.environ.pop(_ALIVE, None)
        register_parallel_backend("loky", usual)


@cache
def end_with_command() -> None:
    """In a local worker: exit once the command lets go of its lock, as even SIGKILL makes it."""
    command, _, path = os.environ.get(_ALIVE, "").partition(" ")

    def watch() -> None:
        try:
            FileLock(path).acquire(poll_interval=0.2).lock.release()
        finally:
            os._exit(1)

    if path and int(command) != os.getpid():
        threading.Thread(target=watch, daemon=True).start()

"""The `gnnxai` command."""

import gc
import importlib
import os
import signal
from types import ModuleType


def _quit(*_: object) -> None:
    os.write(2, b"error: interrupted.\n")
    os._exit(130)


def load() -> ModuleType:
    """Import the command. Collecting garbage among torch's many objects would add a third."""
    gc.disable()
    try:
        return importlib.import_module("gnnxai.cli")
    finally:
        gc.freeze()
        gc.enable()


def start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to answer
    load()


def main() -> None:
    # Importing torch takes seconds, in which Ctrl-C would show a traceback.
    usual = signal.signal(signal.SIGINT, _quit)
    cli = load()
    signal.signal(signal.SIGINT, usual)
    cli.main()


if __name__ == "__main__":
    main()

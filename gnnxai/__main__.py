"""The `gnnxai` command."""

import os
import signal


def _quit(*_: object) -> None:
    os.write(2, b"error: interrupted.\n")
    os._exit(130)


def main() -> None:
    # Importing torch takes seconds, in which Ctrl-C would show a traceback.
    usual = signal.signal(signal.SIGINT, _quit)
    from gnnxai import cli

    signal.signal(signal.SIGINT, usual)
    cli.main()


if __name__ == "__main__":
    main()

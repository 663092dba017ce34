"""The `gnnxai` command, from a checkout. Try `python run.py --help`."""

from gnnxai.__main__ import main

if __name__ == "__main__":
    main()

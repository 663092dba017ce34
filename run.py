"""The `gnnxai` command, from a checkout. Try `python run.py --help`."""

from gnnxai.cli import main

if __name__ == "__main__":
    main()

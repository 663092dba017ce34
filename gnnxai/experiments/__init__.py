"""Experiment files, the jobs behind them, and the numbers and verdicts drawn from those."""

"""Errors whose message is meant for the user, and the log that carries warnings."""

import logging
from collections.abc import Collection, Sequence

log = logging.getLogger("gnnxai")


class GnnxaiError(ValueError):
    """Bad input or an impossible request. The command line prints it without a traceback."""


class DataError(GnnxaiError):
    """A file or graph that cannot be used as it is."""


class DataAbsentError(DataError):
    """Data that the user has to supply and has not."""


class UnsupportedError(GnnxaiError):
    """A combination of model, data and method that cannot give a correct answer."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise GnnxaiError(message)


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    options = ", ".join(map(str, choices))
    require(value in tuple(choices), f"{name} must be one of {options}; got {value!r}.")


def require_count(name: str, value: object, minimum: int = 1) -> None:
    whole = isinstance(value, int) and not isinstance(value, bool) and value >= minimum
    require(whole, f"{name} must be a whole number of at least {minimum}; got {value!r}.")


def require_number(name: str, value: object, low: float = 0.0, high: float = 1e30) -> None:
    bounds = f"of at least {low:g}" if high == 1e30 else f"in [{low:g}, {high:g}]"
    valid = isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high
    require(valid, f"{name} must be a number {bounds}; got {value!r}.")


def missing_extra(what: str, extra: str) -> GnnxaiError:
    return GnnxaiError(
        f'{what} needs the `{extra}` extra. In the gnnxai checkout, run: pip install ".[{extra}]"'
    )


def listed(ids: Sequence[int]) -> str:
    """The first few instances by name."""
    more = f" and {len(ids) - 5} more" if len(ids) > 5 else ""
    return f"instance{'s' * (len(ids) > 1)} {', '.join(map(str, ids[:5]))}{more}"

"""From plain dictionaries to dataclasses, checked by OmegaConf.

The dataclasses must not be frozen: OmegaConf cannot merge into nested ones that are.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar, get_origin

from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from gnnxai.core.system.errors import GnnxaiError

T = TypeVar("T")


def _merged(kind: type, content: Mapping[str, Any]) -> Any:
    return OmegaConf.merge(OmegaConf.structured(kind), dict(content))


def _problem(kind: type, key: str, value: Any, error: Exception) -> str:
    hint = {field.name: field.type for field in dataclasses.fields(kind)}.get(key)
    if get_origin(hint) is list and not isinstance(value, list):
        return f"{key} must be a list, in square brackets; got {value!r}."
    inner = str(getattr(error, "full_key", None) or key)
    place = inner if inner.startswith(key) else f"{key}, {inner}"
    text = str(error).splitlines()[0]
    return f"{key}: {text}" if isinstance(error, ConfigKeyError) else f"{place}: {text}"


def checked(kind: type[T], content: Mapping[str, Any], prefix: str = "") -> T:
    """An instance of `kind`, or an error that names the first key that is stray or wrong."""
    try:
        merged = _merged(kind, content)
    except (OmegaConfBaseException, TypeError):
        # OmegaConf does not always say where it failed, so find the key.
        for key, value in content.items():
            try:
                _merged(kind, {key: value})
            except (OmegaConfBaseException, TypeError) as error:
                raise GnnxaiError(prefix + _problem(kind, str(key), value, error)) from error
        raise
    try:
        found: Any = OmegaConf.to_object(merged)
    except MissingMandatoryValue as error:
        raise GnnxaiError(f"{prefix}{error.full_key} is missing.") from error
    except (GnnxaiError, OmegaConfBaseException) as error:
        raise GnnxaiError(str(error).splitlines()[0]) from error
    return found

"""Weights from a user's file. Only tensors are read, never code."""

import pickle
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import torch
from torch import Tensor, nn

from gnnxai.core.system.errors import DataError
from gnnxai.core.system.storage import load_bundle

_WITHIN = ("state_dict", "model_state_dict", "model_state", "model")


def read_weights(path: Path) -> dict[str, Tensor]:
    """A state dict from `torch.save`, alone or in a training checkpoint, or a `target.npz`."""
    if not path.is_file():
        raise DataError(f"The checkpoint {path} does not exist or is not a file.")
    if path.suffix == ".npz":
        return load_bundle(path)[1]
    advice = "Save it with torch.save(model.state_dict(), path)."
    try:
        found = torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise DataError(
            f"{path} holds more than weights, or is no checkpoint. No code is loaded. {advice}"
        ) from error
    except Exception as error:  # a damaged file can fail in any way
        raise DataError(f"{path} is damaged or is no checkpoint. {advice}") from error
    inner = [found.get(key) for key in _WITHIN] if isinstance(found, Mapping) else []
    for state in (*inner, found):
        if isinstance(state, Mapping) and any(isinstance(each, Tensor) for each in state.values()):
            return {str(name): each for name, each in state.items() if isinstance(each, Tensor)}
    raise DataError(f"{path} holds no state dict. {advice}")


def load_weights(model: nn.Module, state: Mapping[str, Tensor], source: object) -> None:
    """Or name the first mismatch. A wrapper's prefix, as from `DataParallel`, is dropped."""
    wanted = model.state_dict()
    parts = zip(*(name.split(".")[:-1] for name in state), strict=False)
    for depth in range(1 + len([*takewhile(lambda own: len({*own}) == 1, parts)])):
        stripped = {name.split(".", depth)[-1]: tensor for name, tensor in state.items()}
        if stripped.keys() & wanted.keys():
            state = stripped
            break
    problems = []
    for name, tensor in wanted.items():
        if name not in state:
            problems.append(f"it lacks {name}, and starts with {next(iter(state), 'nothing')}")
        elif not nn.parameter.is_lazy(tensor) and state[name].shape != tensor.shape:
            shapes = tuple(state[name].shape), tuple(tensor.shape)
            problems.append(f"its {name} has the shape {shapes[0]}, and the model's {shapes[1]}")
    problems += [f"it has {name}, which the model lacks" for name in state if name not in wanted]
    if problems:
        more = f" ({len(problems) - 1} more mismatches follow)" * (len(problems) > 1)
        raise DataError(
            f"{source} does not fit the model: {problems[0]}{more}. Check the model's settings, "
            "and for molecules dataset.features."
        )
    model.load_state_dict(state)

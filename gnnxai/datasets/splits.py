"""Splits of a user's molecules: by scaffold, or as a column of the file says."""

from collections.abc import Sequence

import numpy as np

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.table import plain

Split = dict[str, list[int]]
_WORDS = dict.fromkeys(("train", "training", "trainset", "trainingset"), "train")
_WORDS |= dict.fromkeys(("val", "valid", "validation", "validationset", "dev"), "val")
_WORDS |= dict.fromkeys(("test", "testing", "testset"), "test")


def by_scaffold(scaffolds: Sequence[str]) -> Split:
    """MoleculeNet's 80/10/10 split, which has no seed.

    Each scaffold's molecules go to the first part that has room for them all. The largest sets go
    first, and of equal ones that which starts later in the file.
    """
    sets: dict[str, list[int]] = {}
    for number, scaffold in enumerate(scaffolds):
        sets.setdefault(scaffold, []).append(number)
    train, val, test = list[int](), list[int](), list[int]()
    for members in sorted(sets.values(), key=lambda each: (len(each), each[0]), reverse=True):
        if len(train) + len(members) <= 0.8 * len(scaffolds):
            train += members
        elif len(train) + len(val) + len(members) <= 0.9 * len(scaffolds):
            val += members
        else:
            test += members
    if not (val and len(train) > len(test) > 0):
        raise DataError(
            f"The {len(scaffolds)} molecules have too few scaffolds ({len(sets)}) for an 80/10/10 "
            "split. Use dataset.split=random."
        )
    return {"train": sorted(train), "val": sorted(val), "test": sorted(test)}


def with_validation(split: Split, seed: int) -> Split:
    """A tenth of the training instances become the validation ones."""
    order = np.random.default_rng(seed).permutation(split["train"]).tolist()
    held = max(1, len(order) // 10)
    return {"train": sorted(order[held:]), "val": sorted(order[:held]), "test": split["test"]}


def as_given(cells: Sequence[str], lines: Sequence[int], where: str, seed: int) -> Split:
    split: Split = {"train": [], "val": [], "test": []}
    for number, (cell, line) in enumerate(zip(cells, lines, strict=True)):
        if plain(cell) not in _WORDS:
            raise DataError(f"{where}, line {line}: {cell[:40]!r} is not train, val or test.")
        split[_WORDS[plain(cell)]].append(number)
    split = split if split["val"] else with_validation(split, seed)
    for name in ("train", "test"):
        if not split[name]:
            raise DataError(f"{where} leaves no row for {name}.")
    return split

"""Scene graphs of five classes, built from the Visual Genome files that the user supplies."""

import io
import os
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import ijson
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.core.system.errors import DataAbsentError, DataError, require
from gnnxai.core.system.progress import progress
from gnnxai.core.system.storage import home
from gnnxai.datasets.base import Dataset, random_split

CROP = 20
Entry = dict[str, Any]


def _entries(path: Path) -> Iterator[Entry]:
    """Stream the entries of a JSON list, zipped or not, one image at a time."""
    try:
        with ExitStack() as stack:
            file: IO[bytes]
            if path.suffix == ".zip":
                file = stack.enter_context(zipfile.ZipFile(path)).open(path.stem)
            else:
                file = stack.enter_context(path.open("rb"))
            yield from progress(ijson.items(file, "item", use_float=True), path.name)
    except (ijson.JSONError, zipfile.BadZipFile, KeyError) as error:
        raise DataError(f"{path} is cut off or is not the publisher's JSON ({error}).") from error


def _find(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / f"{name}.zip"):
        if path.is_file():
            return path
    raise DataAbsentError(
        f"not run: data absent. Put Visual Genome's objects.json, relationships.json and images "
        f"(zipped or not) in {folder}, or set dataset.path. {name} is missing."
    )


def _name(thing: Entry) -> str:
    return str(thing.get("name") or next(iter(thing.get("names") or []), "")).strip().lower()


def _files(folder: Path) -> Iterator[Path]:
    """All below `folder`, through links too, since the images are often kept elsewhere."""
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(root)) in seen:
            folders.clear()
            continue
        seen.add(real)
        yield from (Path(root, name) for name in sorted(names))


class _Images:
    """Images by id, from any subfolder or from the publisher's images*.zip."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.files: dict[str, Path | zipfile.Path] = {}
        for path in folder.glob("images*.zip"):
            if not zipfile.is_zipfile(path):
                raise DataError(f"{path} is not a whole zip archive. Replace it.")
            archive = stack.enter_context(zipfile.ZipFile(path))
            self.files |= {Path(n).name: zipfile.Path(archive, n) for n in archive.namelist()}
        self.files |= {path.name: path for path in _files(folder) if path.suffix == ".jpg"}

    def read(self, image_id: int) -> Tensor | None:
        try:
            with Image.open(io.BytesIO(self.files[f"{image_id}.jpg"].read_bytes())) as image:
                return torch.from_numpy(np.array(image.convert("RGB"))).permute(2, 0, 1)
        except (KeyError, OSError, zipfile.BadZipFile, Image.DecompressionBombError):
            return None


def _crop(image: Tensor, thing: Entry) -> Tensor:
    left = min(max(int(thing["x"]), 0), image.size(2) - 1)
    top = min(max(int(thing["y"]), 0), image.size(1) - 1)
    right, bottom = int(thing["x"] + thing["w"]), int(thing["y"] + thing["h"])
    region = image[:, top : max(bottom, top + 1), left : max(right, left + 1)]
    return F.adaptive_avg_pool2d(region.float() / 255, CROP)


def _graph(image: Tensor, objects: Sequence[Entry], relationships: Sequence[Entry]) -> Data:
    things = {thing["object_id"]: thing for thing in objects}
    node = {key: i for i, key in enumerate(things)}
    for key, thing in things.items():
        for merged in thing.get("merged_object_ids", ()):
            node.setdefault(merged, node[key])
    edges: dict[tuple[int, int], str] = {}
    for link in relationships:
        for end in (link["subject"], link["object"]):
            if end["object_id"] not in node:  # some endpoints are missing from objects.json
                node[end["object_id"]] = len(things)
                things[end["object_id"]] = end
        pair = node[link["subject"]["object_id"]], node[link["object"]["object_id"]]
        if pair[0] != pair[1]:
            edges.setdefault(pair, link["predicate"].strip().lower())
    return Data(
        x=torch.stack([_crop(image, thing) for thing in things.values()]),
        edge_index=torch.tensor(list(edges), dtype=torch.long).reshape(-1, 2).T.contiguous(),
        names=[_name(thing) for thing in things.values()],
        predicates=list(edges.values()),
    )


def build(folder: Path, keywords: Mapping[str, Sequence[str]]) -> tuple[list[Data], Counter[str]]:
    """The graphs, and how many images were dropped for each reason."""
    objects_file, links_file = _find(folder, "objects.json"), _find(folder, "relationships.json")
    words = [{str(word).lower() for word in group} for group in keywords.values()]
    dropped: Counter[str] = Counter()
    chosen = {}
    for entry in _entries(objects_file):
        names = {_name(thing) for thing in entry.get("objects", ())}
        labels = [label for label, group in enumerate(words) if group & names]
        if len(labels) > 1:
            dropped["match two classes"] += 1
        elif labels and "image_id" in entry:
            chosen[entry["image_id"]] = labels[0], entry["objects"]

    graphs = []
    with ExitStack() as stack:
        images = _Images(folder, stack)
        for entry in _entries(links_file):
            if entry.get("image_id") not in chosen:
                continue
            label, objects = chosen.pop(entry["image_id"])
            image = images.read(entry["image_id"])
            if image is None:
                dropped["have a missing or broken image"] += 1
                continue
            graph = _graph(image, objects, entry.get("relationships", ()))
            if graph.edge_index.numel():
                graph.y, graph.image_id = torch.tensor([label]), entry["image_id"]
                graphs.append(graph)
            else:
                dropped["have no relationship"] += 1
    return graphs, dropped + Counter({"have no relationship": len(chosen)})


_built: dict[str, tuple[list[Data], Counter[str]]] = {}  # the last, which a job's steps all want


def load(keywords: Mapping[str, Sequence[str]], path: str | None = None, seed: int = 0) -> Dataset:
    require(len(keywords) > 1, "dataset.keywords needs at least two classes.")
    folder = Path(path).expanduser() if path else home() / "downloads" / "visual_genome"
    files = [(str(f), (s := f.stat()).st_size, s.st_mtime_ns) for f in _files(folder) if f.exists()]
    if (key := repr((folder, dict(keywords), sorted(files)))) not in _built:
        _built.clear()
        _built[key] = build(folder, keywords)
    graphs, dropped = _built[key]
    notes = [f"Skipped {count} image(s) that {reason}." for reason, count in dropped.items()]
    if len(graphs) < 3:
        raise DataAbsentError(
            f"not run: data absent. {folder} gives only {len(graphs)} graph(s). {' '.join(notes)}"
        )
    return Dataset("graph", graphs, list(keywords), random_split(len(graphs), seed), warnings=notes)

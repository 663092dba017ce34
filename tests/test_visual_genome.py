import json
import shutil
import zipfile

import pytest
import torch
from PIL import Image

import gnnxai
from gnnxai.cli import compose
from gnnxai.datasets import visual_genome
from gnnxai.runner.config import Job
from gnnxai.runner.job import run_job

KEYWORDS = {"street": ["street"], "farm": ["barn"]}


def thing(number, name, **more):
    return {
        "object_id": number,
        "names": [name],
        "x": 10 * number,
        "y": 0,
        "w": 10,
        "h": 10,
        **more,
    }


def link(first, second):
    return {"subject": first, "object": second, "predicate": "ON"}


def write(folder, objects, relationships):
    for name, entries in (("objects", objects), ("relationships", relationships)):
        content = [{"image_id": number, name: items} for number, items in entries.items()]
        with zipfile.ZipFile(folder / f"{name}.json.zip", "w") as archive:
            archive.writestr(f"{name}.json", json.dumps(content))


def test_the_builders_rules(tmp_path):
    street, car, barn = thing(0, "Street", merged_object_ids=[9]), thing(1, "car"), thing(2, "barn")
    unlisted = {"object_id": 3, "name": "dog", "x": 500, "y": 0, "w": 0, "h": 0}
    links = [link(car, thing(9, "road")), link(car, street), link(car, car), link(unlisted, car)]
    objects = {1: [street, car], 2: [street, barn], 3: [barn], 4: [barn], 5: [barn], 6: [car]}
    write(tmp_path, objects, {1: links, 2: links, 3: [], 4: links, 5: links, 6: links})
    image = Image.new("RGB", (32, 16))
    image.paste((255, 255, 255), (10, 0, 20, 16))
    for number in (1, 2, 3, 6):
        image.save(tmp_path / f"{number}.jpg", quality=100)
    (tmp_path / "4.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:200])

    (graph,), dropped = visual_genome.build(tmp_path, KEYWORDS)
    assert dropped == {
        "match two classes": 1,
        "have no relationship": 1,
        "have a missing or broken image": 2,
    }
    assert (graph.names, graph.predicates) == (["street", "car", "dog"], ["on", "on"])
    assert graph.edge_index.T.tolist() == [[1, 0], [2, 1]]
    torch.testing.assert_close(
        graph.x[:2].mean((1, 2, 3)), torch.tensor([0.0, 1]), atol=0.02, rtol=0
    )


def test_images_are_found_through_links_and_built_once(tmp_path, monkeypatch):
    (tmp_path / "store").mkdir()
    (tmp_path / "vg").mkdir()
    (tmp_path / "store/1.jpg").touch()
    (tmp_path / "vg/VG_100K").symlink_to(tmp_path / "store")
    (tmp_path / "store/loop").symlink_to(tmp_path / "vg")
    assert [path.name for path in visual_genome._files(tmp_path / "vg")] == ["1.jpg"]
    built = []
    monkeypatch.setattr(visual_genome, "build", lambda *_: built.append(1) or ([None] * 3, {}))
    for expected, content in ((1, None), (1, None), (2, "changed")):
        if content:
            (tmp_path / "store/1.jpg").write_text(content)
        visual_genome.load(KEYWORDS, str(tmp_path / "vg"))
        assert len(built) == expected


def test_absent_data_says_so(tmp_path):
    with pytest.raises(gnnxai.GnnxaiError, match="not run: data absent"):
        visual_genome.load(KEYWORDS, str(tmp_path))


def test_the_publishers_samples(shared):
    (graph,), _ = visual_genome.build(
        shared / "visual_genome", {"street": ["street"], "x": ["zebra"]}
    )
    assert (graph.image_id, graph.x.shape[1:]) == (1, (3, 20, 20))
    assert graph.num_edges > 10


def test_appnp_end_to_end_on_the_eleven_real_images(shared, tmp_path):
    """The labels are a stand-in (odd or even position): this tests the path, not the science."""
    source = shared / "visual_genome"
    objects = {1: json.loads((source / "objects.json").read_text())[0]["objects"]}
    links = {1: json.loads((source / "relationships.json").read_text())[0]["relationships"]}
    for entry in json.loads((source / "with_images_10.json").read_text()):
        number, note = int(entry["data_path"].removesuffix(".jpg")), entry["annotation"]
        objects[number] = things = [
            {"object_id": i, "name": name, "x": a, "y": b, "w": c - a, "h": d - b}
            for i, (name, (a, b, c, d)) in enumerate(
                zip(note["labels"], note["bboxes"], strict=True)
            )
        ]
        links[number] = [link(things[s], things[o]) for s, _, o in note["relations"]]
    for position, things in enumerate(objects.values()):
        things[0] = {**things[0], "name": f"class{position % 2}"}
    write(tmp_path, objects, links)
    for image in (source / "images").iterdir():
        shutil.copyfile(image, tmp_path / image.name)

    config = compose(
        [
            "dataset=visual_genome",
            f"dataset.path={tmp_path}",
            "explainer=causal_screening",
            "instances=all",
            "train.epochs=3",
            "seeds=[0]",
        ]
    )
    config["dataset"]["keywords"] = {"even": ["class0"], "odd": ["class1"]}
    record, result = run_job(Job.of(config), tmp_path / "run")
    assert (record["instances"], config["model"]["name"]) == (11, "appnp")
    assert result.effects.isfinite().all()
    assert list(record["baselines"]) == ["random"]
    deeplift = {"name": "deeplift", "_target_": "gnnxai.explainers.DeepLIFT"}
    assert (
        run_job(Job.of(config | {"explainer": deeplift}), tmp_path / "other")[1]
        .node_scores.abs()
        .sum()
        > 0
    )

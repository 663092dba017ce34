"""A result's page and table, and the summary of groups. The controls run in a real browser."""

import json
import pickle
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from molecules import SMILES, Rule, molecules, rule
from rdkit import Chem
from scipy import stats
from test_contracts import setting
from typed_zoo import PAIRS, Linker, typed_setting
from zoo import deleted, graphs, random_graph

import gnnxai
from gnnxai.chemistry.pieces import pieces
from gnnxai.chemistry.structure import of_graph
from gnnxai.core.exports.page import Overview
from gnnxai.core.exports.table import write_table
from gnnxai.explainers import GNNExplainer, IntegratedGradients, Random
from gnnxai.sparsity import Penalty

HOSTILE = '</script><img src=x onerror="document.title=1">'


def content(path):
    return json.loads(re.search('type="application/json">(.*?)</script>', path.read_text())[1])


@pytest.fixture(scope="module")
def result():
    data = molecules()
    data[1].name, data[2].name, data[7].y = HOSTILE, "Émétine", torch.tensor([9.0])
    target = gnnxai.Target(Rule(), "graph", "regression")
    return gnnxai.explain(target, data, IntegratedGradients(), seeds=[0, 1])


def groups(molecule):
    return sorted((p.name, len(p.atoms)) for p in pieces(molecule) if p.kind == "group")


def test_groups_by_hand():
    molecule = Chem.MolFromSmiles("OC(=O)c1cc(O)c(Cl)cc1[N+](=O)[O-]")
    heavy = [("benzene ring", 6), ("carboxylic acid", 3), ("chlorine", 1), ("hydroxyl", 1)]
    assert groups(molecule) == [*heavy, ("nitro", 3)]
    assert dict(groups(Chem.AddHs(molecule)))["hydroxyl"] == 2
    assert "*[N+](=O)[O-]" in {piece.name for piece in pieces(molecule)}
    # As Mutagenicity has it: hydrogens as nodes, and no charges.
    bonds = {(0, 1): 1, (1, 2): 2, (1, 3): 1, (0, 4): 1, (0, 5): 1, (0, 6): 1}
    assert groups(of_graph({"elements": [*"CNOOHHH"]}, 7, bonds)) == [("methyl", 4), ("nitro", 3)]


def test_the_summary_finds_the_rule(result):
    found = Overview(result.context.target, result.instances).effects
    named = {each.name: each for each in found if each.kind == "group"}
    assert [*named][:2] == ["hydroxyl", "chlorine"]
    assert (named["hydroxyl"].mean, named["chlorine"].mean) == pytest.approx((2, -1))
    assert (named["hydroxyl"].count, named["primary amine"].mean) == (20, 0)
    # A ring takes the bond of whatever hangs directly on it.
    rings = [s for s in SMILES if "c1" in s]
    each = [rule(s) if re.search(r"c1(O|Cl)$", s) else 0 for s in rings]
    expected = stats.ttest_1samp(each, 0).confidence_interval()
    ring = named["benzene ring"]
    assert (ring.count, ring.low, ring.high) == pytest.approx((len(rings), *expected))


def test_the_checks_of_each_instance_equal_brute_force(tmp_path):
    model, data = setting("graph")[0], graphs(3)
    found = gnnxai.explain(gnnxai.Target(model, "graph"), data, Random(), seeds=[0, 1, 2])
    cards = content(found.to_html(tmp_path / "a.html"))["cards"]
    for card, one, graph in zip(cards, found, data, strict=True):
        count = 2 * card["marked"]  # both directions
        kept = one.scores.mean(0).argsort(descending=True).argsort() >= count
        less = deleted(graph, kept, False)
        after = model(less.x, less.edge_index, less.edge_attr).softmax(1)[0]
        assert card["after"] == pytest.approx(after[int(one.classes)].item(), abs=1e-5)
        assert card["then"] == after.argmax()
        top = one.top_k(card["marked"])
        shared = [(top[a] & top[b]).sum() / count for a, b in ((0, 1), (0, 2), (1, 2))]
        assert card["agreement"] == pytest.approx(np.mean(shared), abs=1e-3)


def test_each_bond_is_drawn_with_its_own_score_and_effect(result, tmp_path):
    for card in content(result.to_html(tmp_path / "a.html"))["cards"]:
        labels, edges = card["sketch"]["labels"], np.reshape(card["sketch"]["edges"], (-1, 3))
        expected = [rule(labels[u] + labels[v]) for u, v, _ in edges]
        assert card["effect"] == pytest.approx(expected)
        assert np.sign(card["score"]).tolist() == np.sign(expected).tolist()
        assert (edges[:, 2] == 2).sum() == 3 * ("c1" in card["smiles"])


def test_a_loaded_result_says_what_it_cannot_check(result, tmp_path):
    result[:6].save(tmp_path / "a.npz")
    loaded = gnnxai.Explanation.load(tmp_path / "a.npz")
    for bare in (loaded, pickle.loads(pickle.dumps(result[:6]))):
        assert "Pass target=" in content(bare.to_html(tmp_path / "a.html"))["unchecked"]
    page = content(loaded.to_html(tmp_path / "a.html", target=result.context.target))
    assert [card["answer"] for card in page["cards"]] == [*map(rule, SMILES[:6])]
    with pytest.raises(gnnxai.GnnxaiError, match="another model"):
        loaded.to_html(tmp_path / "a.html", target=gnnxai.Target(Rule(23), "graph"))
    assert result._repr_html_().startswith('<iframe sandbox="allow-scripts"')
    assert "<img" not in result._repr_html_()


def test_an_empty_mask_is_not_drawn_in_full_colour():
    method = GNNExplainer(sparsity=Penalty(size=50.0), lr=0.5, epochs=50)
    one = gnnxai.explain(gnnxai.Target(Rule(), "graph"), molecules(["CCCO"]), method)
    assert one.scores.max() < 0.01
    assert one.plot().axes[-1].get_ylim() == (0, 1)
    assert one.plot().axes[0].get_title() == "compound 0: GNNExplainer"
    full = replace(one, raw=replace(one.raw, units=1 - one.raw.units))
    assert full.plot().axes[-1].get_ylim() == (0, 1)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's page, which must raise no error and ask for no other file."""
    page, problems = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda asked: asked.url.endswith("page.html") or problems.append(asked.url))

    def of(result):
        page.goto(result.to_html(tmp_path / "page.html", title=HOSTILE).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert not re.search("undefined|NaN|null", page.inner_text("body"))
        return page

    yield of
    page.close()
    assert not problems


def test_the_controls(result, opened):
    page = opened(result)

    def names():
        return page.locator(".card h3").all_text_contents()

    assert (page.title(), page.locator("img").count(), names()[1]) == (HOSTILE, 0, HOSTILE)
    assert page.inner_text(".piece h3") == "1. hydroxyl: raises it"
    page.select_option("#kind", "fragment")
    assert "*" in page.inner_text(".piece h3")
    assert len(names()) == 32
    page.locator("#about").scroll_into_view_if_needed()
    page.wait_for_selector(".card >> nth=59")
    page.fill("#search", "EMET")
    assert (names(), page.inner_text("#count")) == (["Émétine"], "1 of 60 molecules.")
    page.fill("#search", "")
    page.select_option("#sort", "lowest prediction")
    assert page.inner_text(".card p").startswith("Predicted −1;")
    page.select_option("#sort", "largest error")
    assert names()[0] == "compound 7"
    page.check("#wrong")
    assert names() == ["compound 7"]
    assert "changes it by +1" in page.inner_text(".card .deletion")
    page.select_option("#colour", "effect")
    assert page.inner_text("#legend-low") == "lowers the prediction −2"
    grey, blue = (item.get_attribute("stroke") for item in page.locator(".card .item").all())
    assert {grey, blue} == {"rgb(226,226,226)", "rgb(130,164,199)"}


def test_every_kind_of_graph_has_a_page_and_a_table(opened, tmp_path):
    sentences = graphs(2)
    for graph in sentences:
        graph.tokens = [f"word{n}" for n in range(graph.num_nodes)]
    cases = [
        ("graph", setting("graph")[0], sentences, {}, level) for level in ("edges", "features")
    ]
    cases += [("graph", setting("graph")[0], [random_graph(0, 90, 200)], {}, "nodes")]
    cases += [("node", *setting("node"), "attributes"), ("link", *typed_setting("link"), "edges")]
    cases += [("link", Linker(), random_graph(0, 14, 15), {"links": PAIRS}, "edges")]
    for task, model, data, which, level in cases:
        method = IntegratedGradients(level=level, steps=2)
        found = gnnxai.explain(gnnxai.Target(model, task), data, method, **which)
        page = opened(found)
        assert page.locator(".card svg").count() == page.locator(".deletion").count() == len(found)
        write_table(found, tmp_path / "a.csv")
        shown = found.at("nodes" if level == "attributes" else level)
        expected = shown.raw.ranked(shown.items)[0].tolist()
        assert pd.read_csv(tmp_path / "a.csv").score.tolist() == pytest.approx(expected, 1e-5)

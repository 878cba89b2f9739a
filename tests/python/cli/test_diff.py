"""`nir diff`. The oracle is the edit that a test has made."""

import random
import re

import numpy as np
import onnx
import pytest

import nir_onnx
from support import edits, small_models, zoo
from support.project import ROOT, SHARED

OWN_MODELS = [ROOT / f"models/{name}.onnx" for name in ("classifier", "classifier_int8", "convnet")]
ZOO = sorted(path.parent.name for path in SHARED.glob("zoo/*/model.onnx")) or ["absent"]


def assert_edits_are_found(path, seeds):
    original = onnx.load(path)
    first = nir_onnx.load(path, keep_faulty=True)
    assert nir_onnx.diff(first, edits.disguise(onnx.load(path), random.Random(0))).changes == []
    made = 0
    for edit in edits.EDITS:
        for seed in range(seeds):
            model, chance = onnx.ModelProto(), random.Random(seed)
            model.CopyFrom(original)
            if not (expected := edit(model, chance)):
                continue
            made += 1
            found = nir_onnx.diff(first, edits.disguise(model, chance))
            told = [{key: edits.digest(change)[key] for key in expected} for change in found.changes]
            assert told == [expected], f"{edit.__name__} with seed {seed}\n{found}"
    assert made >= seeds


@pytest.mark.parametrize("path", OWN_MODELS, ids=lambda path: path.stem)
def test_one_edit_to_an_example_is_one_change(path):
    assert_edits_are_found(path, seeds=5)


@pytest.mark.parametrize("name", ZOO)
def test_one_edit_to_a_model_of_the_zoo_is_one_change(shared, name):
    assert_edits_are_found(shared / "zoo" / name / "model.onnx", seeds=3)


def model(body, head="(float[4] x) => (float[4] y)", **weights):
    return zoo.model(f"g {head} {{ {body} }}", **weights)


def told(first, second):
    found = nir_onnx.diff(first, second).changes
    return [(change["kind"], change["subject"], change["second"] or change["first"]) for change in found]


def test_a_weight_changed_by_so_much(nir, tmp_path):
    first = zoo.save(model("y = Add(x, w)", w=zoo.floats(3, 0, 4, 0)), tmp_path / "a.onnx")
    second = zoo.save(model("y = Add(x, v)", v=zoo.floats(3, 0.3, 4, -0.4)), tmp_path / "b.onnx")
    [change] = nir.json("diff", first, second, status=1)["changes"]
    assert (change["first"], change["second"], change["readers"]) == ("w", "v", ["y"])
    assert change["delta"] == pytest.approx({"elements": 4, "changed": 2, "largest": 0.4, "relative": 0.1})
    assert "2 of 4 elements changed, by up to 0.4, 10% of its norm" in nir("diff", first, second, status=1).stdout
    assert nir("diff", first, first).stdout.endswith("No changes\n")


@pytest.mark.parametrize(("dtype", "base"), [(np.float32, 0), (np.int64, 2**60)])
def test_one_element_of_a_large_weight_is_noticed(dtype, base):
    weights = np.full(100_000, base, dtype)
    edited = weights.copy()
    edited[77_777] += 1
    head = "(int64[1] x) => (y)"
    found = nir_onnx.diff(model("y = Gather(w, x)", head, w=weights), model("y = Gather(w, x)", head, w=edited))
    assert [change["delta"]["changed"] for change in found.changes] == [1]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("a = Relu(x)  b = Tanh(x)  y = Sub(a, b)", "a = Relu(x)  b = Tanh(x)  y = Sub(b, a)", [("changed", "y")]),
        ("a = Relu(x)  b = Neg(a)  y = Tanh(b)", "a = Relu(x)  y = Tanh(a)", [("removed", "b")]),
        ("a = Neg(x)  y = Neg(a)", "a = Tanh(x)  y = Neg(a)", [("changed", "a")]),
        ("a = Relu(x)  b = Relu(x)  y = Sub(a, b)", "a = Relu(x)  b = Tanh(x)  y = Sub(a, b)", [("changed", "b")]),
        ("y = acme.F<k = 1>(x)", "y = acme.F<k = 2>(x)", [("changed", "y")]),
        ("y = acme.F<k = 1, l = 2>(x)", "y = acme.F<l = 2, k = 1>(x)", []),
        (
            "y = acme.F<k = b () => (z) { z = Neg(x) }>(x)",
            "y = acme.F<k = b () => (z) { z = Abs(x) }>(x)",
            [("changed", "y")],
        ),
        (
            "a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Sub(a, b)",
            "b = RandomNormalLike(x)  a = RandomNormalLike(x)  y = Sub(a, b)",
            [],
        ),
        (
            "a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Sub(a, b)",
            "b = RandomNormalLike(x)  y = Sub(b, b)",
            [("removed", "a"), ("changed", "y")],
        ),
    ],
)
def test_changes_of_structure(first, second, expected):
    assert told(model(first), model(second)) == [(kind, "node", name) for kind, name in expected]


def test_a_block_among_its_likes_is_found_after_retraining_another():
    def blocks(*seeds):
        body = "".join(
            f"m{i} = Mul(v{i}, w{i})  r{i} = Relu(m{i})  v{i + 1} = Add(r{i}, v{i}) " for i in range(len(seeds))
        )
        weights = {f"w{i}": np.random.default_rng(seed).random(16, np.float32) for i, seed in enumerate(seeds)}
        return model(f"{body} y = Neg(v{len(seeds)})", "(float[16] v0) => (float[16] y)", **weights)

    found = told(blocks(0, 1, 2, 3, 4), blocks(10, 1, 2, 9, 3, 14))
    assert [name for kind, subject, name in found if subject == "weight"] == ["w0", "w5"]
    assert [(kind, name) for kind, subject, name in found if subject == "node"] == [
        ("added", name) for name in ("m3", "r3", "v4")
    ]


def test_no_edit_that_changes_results_passes():
    """Rewires random graphs of few operators, where many nodes are alike. The oracle is each output's formula."""
    chance = random.Random(0)

    def both(steps):
        formulas = {"x": "x"}
        for name, op, operands in steps:
            formulas[name] = hash((op, *(formulas[operand] for operand in operands)))
        lines = " ".join(f"{name} = {op}({','.join(operands)})" for name, op, operands in steps)
        return model(lines, "(float[4] x) => (float[4] v7)"), formulas["v7"]

    def step(i):
        op = chance.choice(["Neg", "Relu", "Sub"])
        return f"v{i}", op, chance.choices(["x", *(f"v{j}" for j in range(i))][-3:], k=1 + (op == "Sub"))

    for _ in range(300):
        steps = [step(i) for i in range(8)]
        (first, before), (second, after) = (
            both(steps),
            both([step(i) if chance.random() < 0.2 else old for i, old in enumerate(steps)]),
        )
        assert nir_onnx.diff(first, second).affects_results == (before != after)


def test_what_affects_no_result_exits_with_0(nir, tmp_path):
    first = zoo.save(model("y = Relu(x)", "(float[N] x) => (float[N] y)"), tmp_path / "a.onnx")
    other = zoo.model("g (float[batch] input) => (float[batch] y) { y = Relu(input)  idle = Neg(y) }", opset=20)
    other.producer_name = "exporter"
    found = nir.json("diff", first, zoo.save(other, tmp_path / "b.onnx"))["changes"]
    assert [change["subject"] for change in found] == ["input", "opset", "metadata", "node"]
    assert found[1]["details"] == [{"what": "value", "first": "21", "second": "20"}]


def test_another_interface_affects_results():
    first = model("y = Relu(x)")
    assert told(first, model("y = Relu(x)", "(float[5] x) => (float[5] y)")) == [
        ("changed", "input", "x"),
        ("changed", "output", "y"),
    ]
    assert told(first, model("y = Relu(x)", "(float[4] x) => (float[4] y, float[4] x)")) == [("added", "output", "x")]
    swapped = model("y = Sub(a, b)", "(float[4] b, float[4] a) => (float[4] y)")
    assert not nir_onnx.diff(
        model("y = Sub(a, b)", "(float[4] a, float[4] b) => (float[4] y)"), swapped
    ).affects_results


def test_options_of_tflite_operators(nir, tmp_path):
    for name, alpha in (("a", 0.25), ("b", 0.5)):
        nir_onnx.save(model(f"y = LeakyRelu<alpha = {alpha}>(x)"), tmp_path / f"{name}.tflite")
    [change] = nir.json("diff", tmp_path / "a.tflite", tmp_path / "b.tflite", status=1)["changes"]
    assert change["details"] == [{"what": "alpha", "first": "0.25", "second": "0.5"}]


def test_a_rejected_node_is_not_compared(nir, root, classifier):
    done = nir("diff", classifier, root / "models/broken.onnx", status=1)
    assert (done.stdout, done.stderr[:6]) == ("", "error:")


@pytest.fixture
def hostile(tmp_path):
    """Every name of the second model is listed, since the first has none of its nodes."""
    second = onnx.load(small_models.hostile(tmp_path / "b.onnx"))
    second.graph.node[1].name = "x\n```\n@everyone <b>"
    second.doc_string = "\n```\n# heading"
    return zoo.save(model("y = Identity(x)"), tmp_path / "a.onnx"), zoo.save(second, tmp_path / "b\n```\n.onnx")


def test_hostile_names_stay_in_the_block_of_code(nir, hostile):
    title, blank, opening, *lines, closing = nir("diff", *hostile, "--markdown", status=1).stdout.splitlines()
    assert re.fullmatch(r"\*\*[\w ,]+\*\*", title)
    assert (blank, opening, closing) == ("", "```diff", "```")
    assert all(re.match(r"[-+!#]| {6}", line) and line.isprintable() for line in lines)
    assert any("@everyone <b>" in line for line in lines)
    assert nir("diff", *hostile, status=1).stdout.replace("\n", "").isprintable()
    assert "x\n```\n@everyone <b>" in [change["second"] for change in nir.json("diff", *hostile, status=1)["changes"]]


def test_a_long_comment_is_cut(tmp_path):
    text = nir_onnx.diff(*(small_models.residual_chain(tmp_path / f"{n}.onnx", n) for n in (1, 2000))).to_markdown()
    assert len(text) < 65_536
    assert re.search(r"```\n\n`nir diff` prints [\d,]+ lines more", text)


def test_the_page_shows_both_models(nir, browser, tmp_path):
    first = model("a = Relu(x)  b = Neg(a)  c = Add(b, w)  y = Tanh(c)", w=zoo.floats(1, 2, 3, 4))
    second = model("a = Relu(x)  c = Add(a, w)  d = Abs(c)  y = Tanh(d)", w=zoo.floats(1, 2, 3, 5))
    paths = zoo.save(first, tmp_path / "a.onnx"), zoo.save(second, tmp_path / "b.onnx")
    nir("diff", *paths, "--html", tmp_path / "page.html", status=1)
    browser.open(tmp_path / "page.html")
    for mark, operator, arrows in [("removed", "Neg", 3), ("added", "Abs", 3), ("changed", "Add", 0)]:
        [text] = browser.texts(f".node.{mark}")
        assert (operator in text, len(browser.texts(f".edge.{mark}"))) == (True, arrows)
    browser.click(".node.changed")
    assert "1 of 4 elements changed, by up to 1" in browser.texts(".note")[0]


def test_the_page_of_nodes_that_changed_places(browser, tmp_path):
    """The arrows of both models make a cycle."""
    weights = {name: np.full(16, value, np.float32) for value, name in enumerate("vw")}
    head = "(float[16] x) => (float[16] y)"
    bodies = "a = Add(x, v)  y = Mul(a, w)", "a = Mul(x, w)  y = Add(a, v)"
    (tmp_path / "page.html").write_text(nir_onnx.diff(*(model(body, head, **weights) for body in bodies)).to_html())
    browser.open(tmp_path / "page.html")
    marks = browser.evaluate("JSON.parse(document.getElementById('data').textContent).arrows.map((a) => a.change)")
    assert (len(browser.texts(".node")), sorted(marks)) == (4, 3 * ["added"] + 3 * ["removed"])


def test_hostile_names_stay_text_on_the_page(nir, browser, hostile, tmp_path):
    nir("diff", *hostile, "--html", tmp_path / "page.html", status=1)
    browser.open(tmp_path / "page.html")
    browser.click("#changes")
    assert small_models.HOSTILE_NAMES[0] in browser.evaluate("document.body.textContent")
    assert browser.evaluate("[window.hacked ?? 0, document.images.length]") == [0, 0]
    assert len(browser.seen("Network.requestWillBeSent")) == 1

"""`nir-inspect --html`, in a browser."""

import json
import re

import numpy as np
import pytest
from onnx import helper, numpy_helper

from support import flat_files, small_models
from support.flat_files import Case, Tensor


@pytest.fixture
def show(nir, browser, tmp_path):
    def open_page(model, *options, status=0):
        nir("inspect", model, "--html", tmp_path / "page.html", *options, status=status)
        browser.open(tmp_path / "page.html")
        return browser

    return open_page


def test_page_is_self_contained_and_shows_types(show, classifier):
    page = show(classifier)
    assert page.texts(".node .title") == ["readings", "Gemm", "Relu", "Gemm", "Relu", "Gemm", "scores"]
    assert page.texts(".label") == [f"float32[N,{n}]" for n in (4, 24, 24, 24, 24, 3)]
    assert len(page.seen("Network.requestWillBeSent")) == 1


def test_click_shows_details(show, classifier):
    page = show(classifier)
    page.click("#n3")
    assert page.texts("#panel h2, #panel p") == ["Gemm", "fc2"]
    assert {"fc2.weight", "float32[24,24]", "relu1: float32[N,24]"} <= set(page.texts("#panel dd"))
    assert page.texts("#n3 .line") == ["B float32[24,24]", "C float32[24]"]
    page.evaluate("document.querySelector('#panel dd button').scrollIntoView()")
    page.click("#panel dd button")
    assert page.texts("#panel p") == ["relu1"]
    page.press("Escape")
    assert "795 parameters" in page.texts("#panel")[0]


def test_faulty_nodes_are_marked(show, root):
    page = show(root / "models/broken.onnx", status=1)
    assert page.texts(".faulty .name") == ["fc2", "shift", "skip"]
    page.click("#faults")
    assert "inner dimensions differ" in page.texts("#panel .error")[0]


def test_pan_and_zoom(show, classifier):
    page = show(classifier)
    x, y = page.centre("#n3")
    page.drag((x, y), (x + 100, y - 50))
    assert page.centre("#n3") == pytest.approx((x + 100, y - 50), abs=1)
    assert page.texts(".selected") == []
    width = page.bounds("#n3")["width"]
    page.scroll((x + 100, y - 50), -300)
    assert page.bounds("#n3")["width"] > 1.5 * width
    assert page.centre("#n3") == pytest.approx((x + 100, y - 50), abs=3)
    page.click("#fit")
    assert page.centre("#n3") == pytest.approx((x, y), abs=1)


def test_search_steps_through_matches(show, classifier):
    page = show(classifier)
    page.type("#search", "RELU")
    assert page.texts("#found, #panel p") == ["1 of 4", "relu1"]
    page.press("Enter")
    assert page.texts("#found, #panel p") == ["2 of 4", "relu2"]
    page.type("#search", "nothing like it")
    assert page.texts("#found, .match") == ["no match"]


def test_hostile_names_stay_text(show, tmp_path):
    page = show(small_models.hostile(tmp_path / "<b>&amp;.onnx"))
    assert page.texts("#path")[0].endswith("<b>&amp;.onnx")
    for name in small_models.HOSTILE_NAMES[:-1]:
        page.type("#search", name)
        assert page.texts("#panel p") == [name]
    assert "<!--<script>" in page.texts(".node text")
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]


def details(page):
    return dict(zip(page.texts("#panel dt"), page.texts("#panel dd"), strict=True))


def fills(page, selector):
    return page.evaluate(f"[...document.querySelectorAll('{selector}')].map(e => getComputedStyle(e).fill)")


def colour_by(page, measure):
    page.evaluate(f"(byId('colour').value = '{measure}', byId('colour').dispatchEvent(new Event('change')))")


def assert_laid_out(page):
    """No two boxes overlap, each lies within its frame, and every edge leads down."""
    assert page.evaluate("edges.every(e => e.isRouted && e.from.bounds.y + e.from.height < e.to.bounds.y)")
    within = "b.x >= f.x && b.y >= f.y && b.x + b.width <= f.x + f.width && b.y + b.height <= f.y + f.height"
    assert page.evaluate(f"items.every(({{bounds: b, parent: {{bounds: f}}}}) => {within})")
    boxes = np.array(page.evaluate("items.filter(i => !i.isOpen).map(i => Object.values(i.bounds))"))
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    assert all(
        ((start < ends) & (starts < end)).all(axis=1).sum() == 1 for start, end in zip(starts, ends, strict=True)
    )


def test_a_hostile_attribute_weight_and_module_stay_text(show, tmp_path):
    attack = "<img src=x onerror=hacked=1>"
    nodes = [
        helper.make_node(
            "Odd", ["x", attack], ["t"], f"{attack}/a", domain="acme", activation=attack, **{attack: attack}
        ),
        helper.make_node("Neg", ["t"], ["y"], f"{attack}/b"),
    ]
    weights = [helper.make_tensor(attack, helper.TensorProto.STRING, [1], [attack.encode()])]
    inputs = [small_models.tensor("x", [1])]
    page = show(small_models.save(tmp_path / "m.onnx", nodes, inputs, ["y"], {"": 21, "acme": 1}, weights))
    assert page.texts(".frame .title, .fused") == [f"▾ {attack}", attack]
    page.click("#n1")
    assert details(page).items() >= {attack: attack, "name": attack, "values": f'"{attack}"'}.items()
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


@pytest.mark.parametrize(
    ("values", "expected", "counts"),
    [
        (np.arange(-128, 128, dtype=np.int8), {"range": "-128 to 127, mean -0.5"}, [8] * 32),
        (np.repeat(np.int32([5, 7]), [30, 10]), {"range": "5 to 7, mean 5.5"}, [30, 0, 10]),
        (np.float32([np.nan, np.inf, *[0] * 17, 9]), {"not finite": "2", "zeros": "17 (85%)"}, [17, *[0] * 30, 1]),
        (np.float64([-1.7e308, 1.7e308] * 8), {"range": "-1.7e+308 to 1.7e+308, mean 0"}, [8, *[0] * 30, 8]),
        (np.arange(40_000, dtype=np.int64), {"first values": "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, …"}, [1250] * 32),
        (np.full(20, np.nan, np.float16), {"not finite": "20"}, []),
        (np.zeros(0, np.float32), {"type": "float32[0]"}, []),
    ],
)
def test_a_weight_has_a_range_and_a_histogram(show, tmp_path, values, expected, counts):
    weight = numpy_helper.from_array(values, "w")
    inputs = [small_models.tensor("x", [1], weight.data_type)]
    nodes = [helper.make_node("Concat", ["x", "w"], ["y"], axis=0)]
    page = show(small_models.save(tmp_path / "m.onnx", nodes, inputs, ["y"], weights=[weight]))
    page.click("#n1")
    assert details(page).items() >= expected.items()
    assert [int(text.split()[0].replace(",", "")) for text in page.texts(".histogram title")] == counts


def test_a_tflite_node_shows_its_options_scales_and_activation(nir, show, tmp_path):
    operands = [
        Tensor(np.zeros((1, 5, 5, 1), np.int8), 0.5, is_input=True),
        Tensor(np.ones((2, 3, 3, 1), np.int8), [0.25, 0.125]),
        Tensor(np.int32([0, 0]), [0.125, 0.0625]),
    ]
    options = {"stride_h": 2, "stride_w": 2, "padding": "VALID", "fused_activation_function": "RELU6"}
    case = Case("CONV_2D", operands, Tensor(np.zeros((1, 2, 2, 2), np.int8), 1, -3), "Conv2D", options)
    model = flat_files.save_cases(tmp_path / "m.tflite", [case])
    page = show(model)
    assert page.texts("#n1 .title, #n1 .line, #n1 .fused") == [
        "CONV_2D",
        "filter int8[2,3,3,1]",
        "bias int32[2]",
        "RELU6",
    ]
    page.click("#n1")
    expected = {"stride_h": "2", "padding": "VALID", "input.scale": "0.5", "output.zero_point": "-3"}
    assert details(page).items() >= (expected | {"filter.scale": "[0.25, 0.125]"}).items()
    listing = nir("inspect", model, "--nodes").stdout
    assert all(f"{name}={value}" in listing for name, value in expected.items())


def test_colours_by_operator_cost_and_memory(show, classifier):
    page = show(classifier)
    gemm, relu, *others = fills(page, ".head")
    assert gemm != relu
    assert others == [gemm, relu, gemm]
    # The layers have 4 x 24, 24 x 24 and 24 x 3 multiply-adds, and 24, 24 and 3 results.
    colour_by(page, "work")
    lightness = [sum(map(int, fill[4:-1].split(","))) for fill in fills(page, ".head")]
    assert lightness[2] < lightness[0] < lightness[4] < lightness[1] == lightness[3]
    colour_by(page, "memory")
    *wide, narrow = fills(page, ".head")
    assert len(set(wide)) == 1
    assert narrow not in wide
    page.click("#n3")
    assert details(page)["multiply-adds"] == "576*N\n73,728 (77.4%) with open sizes at 128"


def test_a_region_colours_by_the_width_of_bounds(nir, show, tmp_path):
    graph = "g (float[2] x) => (float[2] y) <float[2] w = {1, 3}> { wide = Mul(x, w)  y = Relu(wide) }"
    model = small_models.from_text(tmp_path / "m.onnx", graph)
    page = show(model, "--range", "-1:1")
    assert page.evaluate("byId('colour').value") == "width"
    assert [float(text) for text in page.texts("#least, #most")] == pytest.approx([2, 6], rel=1e-3)
    page.click("#n2")
    assert float(details(page)["widest"]) == pytest.approx(3, rel=1e-3)
    assert "needs --html" in nir("inspect", model, "--range", "0:1", status=2).stderr


def test_a_decoder_opens_as_one_screen(show, tmp_path):
    page = show(small_models.decoder(tmp_path / "m.onnx", layers=32))
    assert page.texts(".offscreen") == []
    assert page.evaluate("camera.scale") >= 1
    assert page.texts(".repeat .title, .repeat tspan") == ["▸ 32 \u00d7 layers.*", "640 nodes"]
    assert page.texts(".ends .line") == ["32 inputs"] * 2 + ["32 outputs"] * 2
    page.click(".repeat")
    assert page.texts(".fold.module .title") == [f"▸ layers.{layer}" for layer in range(32)]
    page.type("#search", "layers.20/mlp/up_proj")
    assert page.texts(".frame .title") == ["▾ model", "▾ 32 \u00d7 layers.*", "▾ layers.20", "▾ mlp"]
    assert page.centre(".node.selected") == pytest.approx(page.centre("#view"), abs=2)
    assert_laid_out(page)
    page.click("#unfold")
    assert len(page.texts(".node")) == 66 + 643 + 65
    assert_laid_out(page)
    page.click(".frame .title")
    assert page.texts(".frame") != []
    page.click("#fold")
    assert page.texts(".frame") == []


def test_a_module_that_a_path_leaves_and_enters_again_is_split(show, tmp_path):
    names = ["a/1", "b/1", "a/2", "c/1", "a/3", "a/4"]
    reads = ["x", "x", "a/1", "a/2", "c/1", "a/3"]
    nodes = [
        helper.make_node("Elu", [read], [name], alpha=k + 1.0)
        for k, (name, read) in enumerate(zip(names, reads, strict=True))
    ]
    page = show(small_models.save(tmp_path / "m.onnx", nodes, [small_models.tensor("x", [1])], ["a/4", "b/1"]))
    assert page.texts(".frame .title") == ["▾ a", "▾ a"]
    assert_laid_out(page)


def test_marks_of_change_in_a_drawing_with_a_cycle(show, tmp_path):
    page = show(small_models.residual_chain(tmp_path / "m.onnx", blocks=20))
    text = (tmp_path / "page.html").read_text()
    stored = re.search(r'id="data">(.*?)</script>', text)[1]
    data = json.loads(stored)
    data["boxes"][10] |= {"change": "changed", "note": "alpha: 1 → 2"}
    data["boxes"][11]["change"] = "added"
    data["boxes"][12]["change"] = "removed"
    data["arrows"] = [{"from": 12, "to": 10, "label": "", "change": "removed"}, *reversed(data["arrows"])]
    (tmp_path / "page.html").write_text(text.replace(stored, json.dumps(data)))
    page.open(tmp_path / "page.html")
    assert page.texts(".node.changed .title") + page.texts(".node.added .title") == ["~ Relu", "+ Mul"]
    assert page.texts(".node.removed .title") == ["\N{MINUS SIGN} Tanh"]
    assert len(page.texts(".long-arrow")) == 1
    page.click("#changes")
    assert page.texts("#changes, #panel .note") == ["Next change (3)", "changed\nalpha: 1 → 2"]


def test_very_many_long_arrows_appear_on_selection(show, tmp_path):
    down = [helper.make_node("Neg", [f"d{k}"], [f"d{k + 1}"]) for k in range(500)]
    up = [helper.make_node("Add", [f"d{500 + k}", f"d{499 - k}"], [f"d{501 + k}"]) for k in range(500)]
    page = show(small_models.save(tmp_path / "m.onnx", down + up, [small_models.tensor("d0", [1])], ["d1000"]))
    page.type("#search", "d5")
    page.click("#unfold")
    assert len(page.texts(".node")) == 1002
    assert len(page.texts(".long-arrow")) == len(page.texts(".selected.has-long-arrows")) == 1


def test_five_thousand_nodes(show, tmp_path):
    page = show(small_models.residual_chain(tmp_path / "m.onnx", blocks=1250))
    assert page.texts(".title") == ["x", "Abs", "▸ 1,250 \u00d7 block", "sum1250"]
    page.click("#unfold")
    assert page.evaluate("document.querySelectorAll('.node').length") == 5003
    assert_laid_out(page)
    page.type("#search", "masked1200")
    assert page.centre(".node.selected") == pytest.approx(page.centre("#view"), abs=2)
    assert len(page.texts(".node:not(.offscreen)")) < 50
    assert "x float32[N,8]" in page.texts("#panel button")


def test_too_large_a_graph_is_refused(nir, tmp_path):
    model = small_models.residual_chain(tmp_path / "m.onnx", blocks=5000)
    assert "at most 20,000 nodes" in nir("inspect", model, "--html", tmp_path / "page.html", status=2).stderr
    assert not (tmp_path / "page.html").exists()

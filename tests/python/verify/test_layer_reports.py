"""What `nir compare` and `nir bounds --all` say of each layer, and their pages."""

import numpy as np
import pytest

from support.compared_models import differences, random_layers, save
from support.small_models import from_text

LAYERS = random_layers(np.random.default_rng(3), 5, 12, 12, 3)


@pytest.fixture
def damaged(tmp_path):
    """The second layer's sums are 1/16 higher in the second model, whose values have other names."""
    layers = [(weight, bias + (index == 1) / 16) for index, (weight, bias) in enumerate(LAYERS)]
    return save(tmp_path / "a.onnx", LAYERS), save(tmp_path / "b.onnx", layers, prefix="<b>")


def test_drift_begins_at_the_damaged_layer(nir, damaged):
    found = nir.json("compare", *damaged)
    names = ["sum1", "hidden1", "sum2", "hidden2", "sum3"]
    assert [(value["first"], value["second"]) for value in found["values"]] == [(n, "<b>" + n) for n in names]
    assert [value["largest"] for value in found["values"][:3]] == pytest.approx([0, 0, 1 / 16], abs=1e-6)
    assert (found["proved"], found["samples"]) == (None, 32)
    assert differences(*damaged, [found["input"]["x"]])[0] == pytest.approx(found["observed"], abs=1e-6)


def test_drift_on_given_inputs(nir, damaged, tmp_path):
    inputs = np.random.default_rng(0).normal(size=(50, 5)).astype(np.float32)
    np.save(tmp_path / "x.npy", inputs)
    found = nir.json("compare", *damaged, "--input", tmp_path / "x.npy")
    assert found["observed"] == pytest.approx(differences(*damaged, inputs).max(), abs=1e-6)


def test_a_deep_model_is_paired_to_its_end(nir, tmp_path):
    layers = [(np.eye(4)[[1, 2, 3, 0]], np.full(4, 0.25))] * 400
    models = save(tmp_path / "a.onnx", layers), save(tmp_path / "b.onnx", layers, prefix="b")
    values = nir.json("compare", *models, "--samples", 2)["values"]
    assert len(values) == 799
    assert all(value["second"] == "b" + value["first"] for value in values)


def test_codes_of_unknown_scale_are_not_fitted_to_a_constant(nir, tmp_path):
    head = "g (float[16] x) => (float[16] y) <float zero = {0}, float s = {0.01}>"
    first = from_text(tmp_path / "a.onnx", head + "{ dead = Mul(x, zero)  y = Add(x, dead) }")
    second = from_text(tmp_path / "b.onnx", head + "{ m = Div(x, s)  codes = Cast<to = 3>(m)  y = Identity(x) }")
    assert [value["first"] for value in nir.json("compare", first, second)["values"]] == ["y"]


def test_drift_page(nir, browser, damaged, tmp_path):
    nir("compare", *damaged, "--html", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    assert browser.texts("tbody tr:nth-child(3) .name span") == ["Gemm, against <b>sum2"]
    assert browser.texts("tbody tr:nth-child(3) .number")[0] == "0.0625"
    difference, size = (browser.centre(f"tbody tr:nth-child(3) .series{series}")[0] for series in (0, 2))
    assert difference < size
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def test_a_page_replaces_no_model(nir, damaged):
    assert "would replace" in nir("compare", *damaged, "--html", damaged[1], status=2).stderr
    assert "would replace" in nir("bounds", damaged[0], "--range", "0:1", "--html", damaged[1], status=2).stderr


@pytest.fixture
def coarse(tmp_path):
    """Over [0, 1], the neurons are x + 1, -x - 1, x - 1/2 and 3x. Their codes end at 2.54."""
    layers = [(np.array([[1, -1, 1, 3]]), np.array([1, -1, -0.5, 0])), (np.full((4, 1), -1), np.zeros(1))]
    return save(tmp_path / "coarse.onnx", layers, steps=[0.01, 0.02, 0.02])


def test_idle_neurons_and_saturation(nir, coarse):
    found = nir.json("bounds", coarse, "--range", "0.1:1", "--all")
    assert found["neurons"] == [{"name": "hidden1", "size": 4, "always_off": [1], "always_on": [0, 3]}]
    never = {"possible": [], "seen": []}
    assert [(codes["name"], codes["below"], codes["above"]) for codes in found["quantizers"]] == [
        ("codes0", never, never),
        ("codes1", never, {"possible": [3], "seen": [3]}),
        ("codes2", {"possible": [0], "seen": [0]}, never),
    ]
    assert found["arithmetic"] == "quantized"


def test_bounds_page(nir, browser, coarse, tmp_path):
    nir("bounds", coarse, "--range", "0.1:1", "--html", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    assert browser.texts("tbody tr:first-child .number") == ["0.9", "0.9"]
    assert browser.texts(".warns") == ["saturate above: 1 seen", "saturate below: 1 seen"]

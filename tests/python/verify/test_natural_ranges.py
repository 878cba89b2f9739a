"""A range is no wider than the value's type or function allows."""

import numpy as np
import pytest

from support.zoo import model, save


@pytest.fixture
def ranges(nir, tmp_path):
    """The least and the greatest end of each value, by name."""

    def run(made, region, *options):
        found = nir.json("bounds", save(made, tmp_path / "m.onnx"), "--range", region, *options)
        return {
            value["name"]: (min(map(float, value["lower"])), max(map(float, value["upper"])))
            for value in found.get("values", found["outputs"])
        }

    return run


def softmax(size, scores="Identity(x)"):
    return model(f"g (float[1, {size}] x) => (float[1, {size}] y) {{ s = {scores}  y = Softmax(s) }}")


@pytest.mark.parametrize("size", [3, 12])
@pytest.mark.parametrize("region", ["-1000:1000", "-50:50"])
@pytest.mark.parametrize("options", [(), ("--all",), ("--arithmetic", "real"), ("--arithmetic", "float32")])
def test_a_softmax_of_finite_scores_lies_between_0_and_1(ranges, size, region, options):
    lower, upper = ranges(softmax(size), region, *options)["y"]
    assert 0 <= lower < 1e-43
    assert 1 <= upper < 1.001


@pytest.mark.parametrize("scores", ["Log(x)", "Sqrt(x)", "Exp(x)"])
def test_a_softmax_that_may_be_nan_has_no_range(ranges, scores):
    assert ranges(softmax(3, scores), "-900:1000")["y"] == (-np.inf, np.inf)


def test_nor_has_one_whose_scores_overflow_only_in_float32(ranges):
    assert ranges(softmax(3, "Mul(x, x)"), "-1e20:1e20")["y"] == (-np.inf, np.inf)


@pytest.mark.parametrize(("name", "zero"), [("int8", np.int8(3)), ("uint8", np.uint8(3))])
@pytest.mark.parametrize("options", [(), ("--all",)])
def test_codes_keep_the_range_of_their_type(ranges, name, zero, options):
    text = f"g (float[2] x) => ({name}[2] y) {{ t = Log(x)  y = QuantizeLinear(t, scale, zero) }}"
    found = ranges(model(text, scale=np.float32(0.01), zero=zero), "-1:100", *options)
    assert found["y"] == (np.iinfo(name).min, np.iinfo(name).max)
    assert found.get("t", (-np.inf, np.inf)) == (-np.inf, np.inf)


def test_what_comes_before_a_value_that_may_be_nan_keeps_its_range(ranges):
    text = """g (float[2, 2] x) => (float[2, 2] y) {
        q = QuantizeLinear(x, scale, zero)  t = Transpose(q)  d = DequantizeLinear(t, scale, zero)  y = Log(d)
    }"""
    found = ranges(model(text, scale=np.float32(0.5), zero=np.int8(3)), "-1:2", "--all")
    assert found["y"] == (-np.inf, np.inf)
    assert found["q"] == pytest.approx((1, 7), abs=1e-3)
    assert found["t"] == pytest.approx((1, 7), abs=1e-3)

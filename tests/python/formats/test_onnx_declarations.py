"""Unknown operators, and types that a file declares rightly or wrongly."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

from support.zoo import codes, floats, model, save

BEHIND = "g (float[N, 3] x) => (float[N, 3] y) { a = acme.Zap(x)  y = Relu(a) }"
STALE = "g (float[3] x) => (float[%s] y) { y = Relu(x) }"
# Of the windows at -1, 1, 3 and 5, the last starts in the padding.
POOL = """g (float[1, 1, 5] x) => (float[1, 1, %d] y) {
    p = %s<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(x)
    y = Neg(p)
}"""


@pytest.fixture
def checked(nir, tmp_path):
    def run(made, *options):
        done = nir("check", save(made, tmp_path / "m.onnx"), "--json", *options, status=None)
        return json.loads(done.stdout)["models"][0]

    return run


@pytest.mark.parametrize(("typo", "meant"), [("Sigmiod", "Sigmoid"), ("relu", "Relu"), ("Softplu", "Softplus")])
def test_a_name_that_the_standard_lacks_is_invalid(checked, typo, meant):
    entry = checked(model(f"g (float[3] x) => (float[3] y) {{ a = {typo}(x)  y = {typo}(a) }}"))
    assert (entry["status"], codes(entry)) == ("invalid", ["no-such-operator"])
    assert entry["diagnostics"][0]["message"].endswith(f"the nearest name is {meant}")


@pytest.mark.parametrize(("op", "opset"), [("acme.Sigmiod", 21), ("ImageScaler", 9), ("Sigmiod", 99)])
def test_a_name_that_may_be_right_is_only_unsupported(checked, op, opset):
    assert checked(model(f"g (float[3] x) => (float[3] y) {{ y = {op}(x) }}", opset))["status"] == "unsupported"


def test_layer_normalization_runs_under_an_old_opset(nir, checked, tmp_path):
    text = "g (float[2] x) => (float[2] y) { y = LayerNormalization<epsilon = 3.0>(x, scale) }"
    entry = checked(model(text, 11, scale=floats(2, 4)))
    assert (entry["status"], codes(entry)) == ("ok", ["nonstandard-operator"])
    np.save(tmp_path / "x.npy", floats(1, 3))
    assert nir.json("run", tmp_path / "m.onnx", "--input", f"x={tmp_path}/x.npy")["outputs"][0]["values"] == [-1, 2]
    nir("convert", tmp_path / "m.onnx", tmp_path / "out.onnx", "--opset", 17)
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)


@pytest.mark.parametrize(("options", "shape"), [((), ["N", 3]), (("--dim", "N=2"), [2, 3])])
def test_a_type_behind_an_unknown_operator_is_marked_as_declared(nir, tmp_path, options, shape):
    path = save(model(BEHIND), tmp_path / "m.onnx")
    assert nir.json("inspect", path, *options)["outputs"] == [
        {"name": "y", "dtype": "float32", "shape": shape, "declared": True}
    ]
    assert "as declared" in nir("inspect", path, *options).stdout


def test_a_fault_behind_an_unknown_operator_is_found(checked):
    text = "g (float[3] x) => (float[3] y) <float[4] b> { a = acme.Zap(x)  b = Relu(a)  y = Add(b, x) }"
    entry = checked(model(text))
    assert (entry["status"], codes(entry)) == ("invalid", ["shape-mismatch", "unsupported-operator"])


def test_nothing_is_proved_from_a_declared_type(nir, tmp_path):
    text = """g (float[1] x) => (float[1] y) <float[7] b> {
        a = acme.Zap(x)  b = Relu(a)  n = Shape(b)  f = Cast<to = 1>(n)  y = Add(x, f)
    }"""
    path = save(model(text), tmp_path / "m.onnx")
    query = tmp_path / "q.vnnlib"
    query.write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (>= X_0 0)) (assert (<= X_0 1)) (assert (<= Y_0 5))"
    )
    for arguments in (("bounds", path, "--range", "0:1"), ("verify", path, query)):
        done = nir(*arguments, status=None)
        assert done.returncode != 0
        assert "unsat" not in done.stdout
        assert "unsupported-operator" in done.stderr


@pytest.mark.parametrize("declared", ["4", "1, 3"])
def test_a_stale_shape_fails_a_check_but_runs_and_is_repaired(nir, checked, tmp_path, declared):
    entry = checked(model(STALE % declared))
    assert (entry["status"], codes(entry)) == ("invalid", ["declared-type-mismatch"])
    path, repaired = tmp_path / "m.onnx", tmp_path / "out.onnx"
    nir("inspect", path, status=1)
    assert "stale-output-shape" in nir("run", path, "--random", 1).stderr
    assert nir.json("bounds", path, "--range", "-1:2")["outputs"][0]["shape"] == [3]
    nir("convert", path, repaired)
    assert [dim.dim_value for dim in onnx.load(repaired).graph.output[0].type.tensor_type.shape.dim] == [3]


def test_a_shape_that_is_stale_stays_so_with_chosen_sizes(checked):
    made = model("g (float[N, 3] x) => (float[N, 4] y) { y = Relu(x) }")
    assert checked(made, "--dim", "N=2")["status"] == "invalid"


def test_a_wrong_element_type_does_not_run(nir, tmp_path):
    path = save(model("g (float[3] x) => (int32[3] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    assert "declared-type-mismatch" in nir("run", path, "--random", 1, status=1).stderr


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(
    ("opset", "size", "status"), [(19, 3, "ok"), (19, 4, "ok"), (19, 5, "invalid"), (22, 4, "invalid")]
)
def test_the_size_that_onnx_once_inferred_for_a_pool_is_valid(checked, pool, opset, size, status):
    assert checked(model(POOL % (size, pool), opset))["status"] == status


def test_such_a_pool_runs_as_in_onnxruntime(nir, tmp_path):
    made, x = model(POOL % (4, "MaxPool"), 19), np.float32([[[1, 2, 3, 5, 4]]])
    np.save(tmp_path / "x.npy", x)
    (expected,) = onnxruntime.InferenceSession(made.SerializeToString()).run(None, {"x": x})
    (found,) = nir.json("run", save(made, tmp_path / "m.onnx"), "--input", f"x={tmp_path}/x.npy")["outputs"]
    assert found["values"] == expected.ravel().tolist() == [-1, -3, -5]

"""The Python package: lowering, bounds and verdicts."""

from fractions import Fraction

import numpy as np
import onnxruntime
import pytest

import nir_onnx
from nir_onnx import Around, Box, Constraints
from support import zoo

RELU = zoo.model("g (float[2] x) => (float[2] y) { y = Relu(x) }")
SQUARE = Box([-1, -1], [1, 1])


def test_a_query_file_gives_a_proof_or_a_witness_that_replays(root, classifier):
    assert nir_onnx.verify(classifier, root / "models/stops_when_hot.vnnlib").verdict == "unsat"
    result = nir_onnx.verify(classifier, nir_onnx.read_query(root / "models/stops_at_the_limit.vnnlib"))
    assert str(result).startswith("sat\nCounterexample")
    scores = onnxruntime.InferenceSession(classifier).run(None, result.witness.inputs)[0]
    assert scores.argmax() != 2
    np.testing.assert_allclose(result.witness.outputs["scores"], scores, rtol=1e-5)
    with pytest.raises(TypeError):
        bool(result)


@pytest.mark.parametrize(
    ("unsafe", "verdict"),
    [
        (Constraints([-1, -1], -2), "sat"),
        (Constraints([-1, -1], -2, strict=True), "unsat"),
        (Constraints([[-1, 0], [1, 0]], [-0.5, 0.25]), "unsat"),
        ([Constraints([1, 0], -0.5), Constraints([0, -1], -0.5)], "sat"),
        (Constraints([1, 0], -0.125, on_inputs=[-1, 0]), "unsat"),
    ],
)
def test_a_box_and_linear_constraints(unsafe, verdict):
    assert nir_onnx.verify(RELU, SQUARE, unsafe).verdict == verdict


def test_robustness_has_an_exact_radius():
    assert nir_onnx.verify(RELU, Around([1, 0.5], Fraction(1, 4))).verdict == "sat"
    assert nir_onnx.verify(RELU, Around([1, 0.5], Fraction(249, 1000))).verdict == "unsat"
    assert nir_onnx.verify(RELU, Around([1, 0.5], 0.125), label=1).verdict == "sat"
    assert nir_onnx.verify(RELU, Around([1, 0.5], 0.25, clip=(0, 1)), Constraints([-1, 0], -1.125)).verdict == "unsat"


def test_a_batch_of_points():
    points = [[1, 0.5], [2, 0.5], [1, 0.5]]
    results = nir_onnx.verify_points(RELU, points, 0.5, labels=[0, 0, 1])
    assert [(point.correct, point.verdict) for point in results] == [(True, "sat"), (True, "unsat"), (False, "sat")]
    for point, exact in zip(
        nir_onnx.verify_points(RELU, points[:2], None, largest_radius=True), [0.25, 0.75], strict=True
    ):
        assert 0.98 * exact <= point.proved_radius <= exact <= point.refuted_radius <= 1.02 * exact
        assert point.witness[1] >= point.witness[0]


def test_two_models_are_compared():
    """They differ most at -1, by a quarter."""
    leaky = zoo.model("g (float[2] x) => (float[2] y) { y = LeakyRelu<alpha = 0.25>(x) }")
    found = nir_onnx.compare(RELU, leaky, SQUARE)
    assert 0.249 <= found.observed <= 0.25 <= found.proved <= 0.251
    assert found.inputs["x"].min() == -4 * found.observed
    assert [nir_onnx.compare(RELU, leaky, SQUARE, at_most=bound).verdict for bound in (0.2, 0.3)] == ["sat", "unsat"]


def test_the_declared_arithmetic_counts():
    """Over the reals y is zero. In float32 the sum swallows x."""
    model = zoo.model(
        "g (float[1] x) => (float[1] y) { s = Add(x, c)  t = Sub(s, c)  y = Sub(x, t) }", c=zoo.floats(1e9)
    )
    query = nir_onnx.parse_query(
        """(vnnlib-version <2.0>) (declare-network f (declare-input X float32 [1]) (declare-output Y float32 [1]))
        (assert (and (>= X[0] 0.5) (<= X[0] 1.0) (>= Y[0] 0.25)))"""
    )
    assert nir_onnx.verify(model, query).verdict == "sat"
    assert nir_onnx.verify(model, query, arithmetic="real").verdict == "unsat"


def test_networks_by_name():
    query = nir_onnx.parse_query(
        """(vnnlib-version <2.0>)
        (declare-network f (declare-input A real [2]) (declare-output B real [2]))
        (declare-network g (declare-input C real [2]) (declare-output D real [2]))
        (assert (and (>= A[0] -1.0) (<= A[0] 1.0) (>= A[1] 0.0) (<= A[1] 0.0)))
        (assert (and (>= C[0] -1.0) (<= C[0] 1.0) (>= C[1] 0.0) (<= C[1] 0.0) (<= D[0] -0.5)))"""
    )
    negation = zoo.model("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    assert nir_onnx.verify({"g": RELU, "f": negation}, query).verdict == "unsat"
    assert nir_onnx.verify({"f": RELU, "g": negation}, query).witness.outputs["D"][0] <= -0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SQUARE,), "needs `unsafe`"),
        ((SQUARE, []), "empty"),
        ((SQUARE, Constraints([1, 1, 1], 0)), "3 columns"),
        ((SQUARE, Constraints([0, 0], 0)), "needs a term"),
        ((Box([0, 0, 0], 1), Constraints([1, 1], 0)), "3 input elements"),
        ((Box(0, [1, np.inf]), Constraints([1, 1], 0)), "finite"),
        ((Around([0, 0], -1),), "radius"),
    ],
)
def test_a_question_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(nir_onnx.Error, match=message):
        nir_onnx.verify(RELU, *arguments)


def test_a_vacuous_query_is_pointed_out():
    declarations = "".join(f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0", "Y_1"))
    query = nir_onnx.parse_query(declarations + "(assert (and (>= X_0 1) (<= X_0 0) (>= X_1 0) (<= X_1 1)))")
    with pytest.warns(nir_onnx.ModelWarning, match="vacuous"):
        assert nir_onnx.verify(RELU, query).verdict == "unsat"


def hard_problem():
    """Asks for an output that samples stay far from, and that bounds on a deep network cannot exclude."""
    random = np.random.default_rng(0)
    weights = {f"w{i}": random.normal(0, 0.125, (128, 128)).astype(np.float32) for i in range(8)}
    layers = "  ".join(f"z{i} = MatMul(h{i}, w{i})  h{i + 1} = Relu(z{i})" for i in range(8))
    model = zoo.model(f"g (float[1,128] h0) => (float[1,128] h8) {{ {layers} }}", **weights)
    return model, Box(-1, 1), Constraints(-np.eye(128)[0], -100)


def test_a_search_reports_progress_and_can_be_interrupted():
    def interrupt(progress):
        assert 0 <= progress.proved_share < 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nir_onnx.verify(*hard_problem(), on_progress=interrupt)
    assert nir_onnx.verify(*hard_problem(), timeout=0.2).verdict == "timed-out"


@pytest.mark.parametrize("method", ["interval", "crown", "alpha"])
def test_bounds_hold_for_every_value(root, method):
    model = nir_onnx.load(root / "models/convnet.onnx")
    centre = np.load(root / "models/vertical_stroke.npy").reshape(1, 1, 10, 10)
    ranges = nir_onnx.bounds(model, Around(centre, 0.01), method=method, all_values=True)
    assert len(ranges) > 3
    inner = [name for name in ranges if name not in model.graph.inputs]
    sample = (centre + np.random.default_rng(0).uniform(-0.009, 0.009, centre.shape)).astype(np.float32)
    for name, value in nir_onnx.run(model, sample, outputs=inner, precision="float64").items():
        assert ranges[name].lower.shape == value.shape
        assert np.all((ranges[name].lower <= value) & (value <= ranges[name].upper) & (ranges[name].upper < 1e3))


def test_the_layers_compute_the_model(root):
    path = root / "models/convnet.onnx"
    network = nir_onnx.lower(path)
    point = np.random.default_rng(1).uniform(size=(1, 1, 10, 10)).astype(np.float32)
    values = [point.ravel().astype(float)]
    for layer in network.layers[1:]:
        if isinstance(layer, nir_onnx.Affine):
            values.append(sum(term.dense() @ values[term.source] for term in layer.terms) + layer.bias)
        else:
            assert layer.curve == "relu"
            values.append(np.maximum(values[layer.source], 0))
    expected = onnxruntime.InferenceSession(path).run(None, {"image": point})[0].ravel()
    np.testing.assert_allclose(values[network.output], expected, rtol=1e-4)
    np.testing.assert_allclose(network.evaluate(point)[network.output], expected, rtol=1e-4)
    assert network.layers[1].terms[0].convolution.input == (10, 10)


def test_a_gradient():
    assert nir_onnx.lower(RELU).gradient([1, -1], [3, 5]).tolist() == [3, 0]


def test_a_query_as_arrays_asks_the_same(root, classifier):
    for name, verdict in [("stops_when_hot", "unsat"), ("stops_at_the_limit", "sat")]:
        (region,) = nir_onnx.read_query(root / f"models/{name}.vnnlib").regions
        assert [case.a.shape for case in region.cases] == [(1, 3), (1, 3)]
        assert nir_onnx.verify(classifier, region.box, region.cases).verdict == verdict


@pytest.mark.parametrize("option", [{"threads": -1}, {"memory": -1}, {"timeout": float("nan")}, {"label": -1}])
def test_a_negative_amount_is_named(classifier, option):
    with pytest.raises(nir_onnx.UsageError, match=f"{next(iter(option))} must be"):
        nir_onnx.verify(classifier, nir_onnx.Around(np.zeros(4), 0.1), **option)


def test_memory_as_text_is_refused_by_name():
    with pytest.raises(nir_onnx.UsageError, match="number of bytes"):
        nir_onnx.verify(RELU, SQUARE, Constraints(a=[[1, 0]], b=[-1]), memory="1G")

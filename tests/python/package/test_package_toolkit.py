"""The Python package: the parts from which to make a verifier."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

import nir_onnx
from nir_onnx import Around, Box, Constraints, LinearBounder, NetworkBuilder, NeuronRange, UsageError, Verifier
from support import zoo

CURVES = [
    ("relu", (), lambda z: np.maximum(z, 0)),
    ("leaky_relu", -0.5, lambda z: np.where(z < 0, -0.5 * z, z)),
    ("sigmoid", (), lambda z: 1 / (1 + np.exp(-z))),
    ("sin", (), np.sin),
    ("elu", 2, lambda z: np.where(z < 0, 2 * np.expm1(z), z)),
    ("quantize", (-2, 1), lambda z: np.clip(np.round(z), -2, 1)),
]
EACH_CURVE = pytest.mark.parametrize(("curve", "parameters", "oracle"), CURVES, ids=[row[0] for row in CURVES])


def absolute():
    builder = NetworkBuilder(1)
    builder.affine({builder.activation(builder.affine({0: [[1], [-1]]})): [[1, 1]]})
    return builder.finish()


def residual(random, curve, parameters):
    """With a convolution, a skip connection and a product."""
    builder = NetworkBuilder(4)
    sums = builder.convolution(0, random.normal(size=(2, 1, 2, 2)), (2, 2), random.normal(size=2), padding=(1, 0))
    first = builder.activation(sums, curve, parameters)
    second = builder.activation(builder.affine({first: random.normal(size=(6, 6))}, random.normal(size=6)))
    terms = {source: random.normal(size=(3, 6)) for source in (first, second, builder.product(first, second))}
    builder.affine(terms)
    return builder.finish()


@EACH_CURVE
def test_a_curve_has_values_derivatives_and_sound_lines(curve, parameters, oracle):
    random = np.random.default_rng(0)
    builder = NetworkBuilder(200)
    builder.activation(0, curve, parameters)
    layer = builder.finish().layers[1]
    lower, upper = np.sort(random.uniform(-4, 4, (2, 200)), axis=0)
    np.testing.assert_allclose(layer.values_at(lower), oracle(lower), atol=1e-12)
    slopes = (oracle(lower + 1e-6) - oracle(lower - 1e-6)) / 2e-6
    np.testing.assert_allclose(layer.derivatives_at(lower), slopes, atol=1e-6)
    below, above, values = layer.relax(Box(lower, upper))
    z = np.linspace(lower, upper, 101)
    assert np.all(
        (below.slopes * z + below.intercepts <= oracle(z)) & (oracle(z) <= above.slopes * z + above.intercepts)
    )
    assert np.all((values.lower <= oracle(z)) & (oracle(z) <= values.upper))
    gap = (above.slopes - below.slopes) * z[50] + above.intercepts - below.intercepts
    assert np.all(gap <= values.upper - values.lower + 1e-9)


@pytest.mark.parametrize(
    ("options", "attributes"),
    [
        ({}, ""),
        ({"stride": np.int64(2), "padding": (1, 2)}, "<strides = [2, 2], pads = [1, 2, 1, 2]>"),
        ({"dilation": (2, 1), "groups": 2}, "<dilations = [2, 1], group = 2>"),
    ],
)
def test_a_built_convolution_is_that_of_onnx(options, attributes):
    random = np.random.default_rng(1)
    shapes = [(4, 2 // options.get("groups", 1), 3, 2), (4,), (1, 2, 6, 5)]
    w, b, x = (random.normal(size=shape).astype(np.float32) for shape in shapes)
    model = zoo.model(f"g (float[1,2,6,5] x) => (float[1,4,H,W] y) {{ y = Conv{attributes}(x, w, b) }}", w=w, b=b)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0].ravel()
    builder = NetworkBuilder(x.size)
    builder.convolution(0, w, (6, 5), b, **options)
    network = builder.finish()
    np.testing.assert_allclose(network.evaluate(x)[-1], expected, atol=1e-5)
    (term,) = network.layers[1].terms
    np.testing.assert_allclose(term.multiply(x) + network.layers[1].bias, expected, atol=1e-5)
    np.testing.assert_allclose(term.multiply_transposed(expected), term.dense().T @ expected, atol=1e-12)


def test_a_builder_takes_compressed_rows_and_leaves_its_networks_alone():
    rows = SimpleNamespace(shape=(2, 3), data=[2, 3, -1], indices=[0, 2, 1], indptr=[0, 2, 3])
    builder = NetworkBuilder(3)
    builder.affine({0: SimpleNamespace(tocsr=lambda: rows)}, 0.5)
    network = builder.finish()
    builder.activation(1)
    assert [layer.tolist() for layer in network.evaluate([1, 10, 100])[1:]] == [[302.5, -9.5]]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda builder: builder.affine({0: np.ones((2, 3))}), "columns must be 4, but is 3"),
        (lambda builder: builder.affine({0: np.ones(4)}), "two axes"),
        (lambda builder: builder.affine({0: np.eye(4)}, [1, 2]), "the bias has 2"),
        (lambda builder: builder.affine({-1: np.eye(4)}), "no layer -1"),
        (lambda builder: builder.activation(0, "rectifier"), "no curve named"),
        (lambda builder: builder.activation(0, "leaky_relu"), "parameters of leaky_relu"),
        (lambda builder: builder.product(0, builder.affine({}, [1, 2])), "4 and 2"),
        (lambda builder: builder.convolution(0, np.ones((1, 1, 3, 3)), (2, 2)), "does not fit"),
        (lambda builder: builder.convolution(0, np.ones((1, 1, 1, 1)), (2, 2), dilation=0), "at least one"),
        (lambda builder: builder.convolution(0, np.ones((1, 1, 1, 1)), (2, 2), groups=0), "groups"),
        (lambda builder: builder.finish(1), "no layer 1"),
    ],
)
def test_a_builder_says_what_is_wrong(misuse, message):
    with pytest.raises(UsageError, match=message):
        misuse(NetworkBuilder(4))


def test_a_built_network_is_bounded_and_verified():
    network = absolute()
    assert network.bounds(Box(-1, 2), method="interval")[-1].upper == pytest.approx([3])
    assert network.bounds(Box(-1, 2))[-1].upper == pytest.approx([2])
    assert nir_onnx.verify(network, Box(-1, 2), Constraints([-1], -2, strict=True)).verdict == "unsat"
    witness = nir_onnx.verify(network, Box(-1, 2), Constraints([-1], -2)).witness
    assert (witness.inputs["input"].tolist(), witness.outputs["output"].tolist()) == ([2], [2])


@pytest.mark.parametrize("seed", range(3))
@EACH_CURVE
def test_linear_bounds_hold_at_every_input_that_meets_the_splits(curve, parameters, oracle, seed):
    random = np.random.default_rng(seed)
    network = residual(random, curve, parameters)
    box = Box(np.full(4, -0.5), random.uniform(0, 1, 4))
    points = np.clip(random.uniform(box.lower - 0.2, box.upper + 0.2, (500, 4)), box.lower, box.upper)
    layers = [np.array(layer) for layer in zip(*map(network.evaluate, points), strict=True)]
    objectives = random.normal(size=(70, 3))  # More than one pass takes.
    bounder = LinearBounder(network)
    neurons = [(2, 0), (4, 1), (4, 2)]
    cuts = [np.median(layers[at - 1][:, element]) for at, element in neurons]
    covered = 0
    for sides in itertools.product(["lower", "upper"], repeat=3):
        splits = [NeuronRange(*neuron, **{side: cut}) for neuron, side, cut in zip(neurons, sides, cuts, strict=True)]
        met = np.all([(low <= layers[at - 1][:, i]) & (layers[at - 1][:, i] <= high) for at, i, low, high in splits], 0)
        bounds = bounder.bound(box, objectives, splits)
        covered += met.sum()
        if not met.any():
            continue
        lines = points[met] @ bounds.weights.T + bounds.offsets
        assert np.all(np.isfinite(bounds.lower) & (bounds.lower <= lines) & (lines <= layers[-1][met] @ objectives.T))
        assert list(bounds.pre_activations) == list(bounds.coefficients) == [2, 4]
        for at, z in bounds.pre_activations.items():
            assert np.all((z.lower <= layers[at - 1][met]) & (layers[at - 1][met] <= z.upper))
    assert covered >= len(points)


def test_linear_bounds_without_splits_are_those_of_crown(root):
    network = nir_onnx.lower(root / "models/convnet.onnx")
    image = np.load(root / "models/vertical_stroke.npy")
    box = Box(image - 0.05, image + 0.05)
    expected = nir_onnx.bounds(root / "models/convnet.onnx", box, runtime="reference")["scores"]
    lower = LinearBounder(network).bound(box, np.vstack([np.eye(4), -np.eye(4)])).lower
    np.testing.assert_allclose(lower, np.append(expected.lower, -expected.upper), atol=1e-9)


def test_splits_may_leave_no_input_or_name_no_neuron():
    bounder = LinearBounder(absolute())
    assert bounder.bound(Box(-1, 2), [[1]], [NeuronRange(2, 1, lower=1.5)]) is None
    assert bounder.bound(Box(-1, 2), Constraints([-1], -3)).lower == pytest.approx([1])
    for split in [NeuronRange(1, 0), NeuronRange(2, 2), NeuronRange(2, -1), NeuronRange(2, 0, lower=np.nan)]:
        with pytest.raises(UsageError):
            bounder.bound(Box(-1, 2), [[1]], [split])


@pytest.mark.parametrize(("name", "past_the_limit"), [("classifier", "unsat"), ("classifier_int8", "sat")])
def test_a_verifier_answers_every_kind_of_question(root, name, past_the_limit):
    verifier = Verifier(root / f"models/{name}.onnx")
    point = [0.9, 0.2, 0.3, 0.4]
    questions = [
        (root / "models/stops_when_hot.vnnlib",),
        (root / "models/stops_past_the_limit.vnnlib",),
        (Around(point, 0.02),),
        (Around(point, 0.2),),
        (Box(0, 1), Constraints([[-1, 0, 1]], 0)),
    ]
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(lambda question: verifier.verify(*question, threads=1).verdict, questions))
    assert verdicts == ["unsat", past_the_limit, "unsat", "sat", "sat"]


def test_a_verifier_keeps_to_the_tensors_of_its_first_query(root, classifier):
    query = root / "models/hotter_still_stops.vnnlib"
    with pytest.raises(UsageError, match="several networks"):
        Verifier(classifier).verify(query)
    verifier = Verifier(classifier, query)
    assert verifier.verify(query).verdict == nir_onnx.verify(classifier, query).verdict
    with pytest.raises(UsageError, match="the same networks"):
        verifier.verify(root / "models/stops_when_hot.vnnlib")


@pytest.mark.parametrize("name", ["classifier", "classifier_int8"])
def test_the_attack_finds_what_the_replay_and_onnxruntime_confirm(root, name):
    model, query = root / f"models/{name}.onnx", root / "models/stops_at_the_limit.vnnlib"
    verifier = Verifier(model)
    witness = verifier.attack(query, runtime="onnxruntime")
    scores = onnxruntime.InferenceSession(model).run(None, witness.inputs)[0][0]
    assert scores[:2].max() >= scores[2]
    again = verifier.replay(witness.inputs["readings"], query, runtime="onnxruntime")
    assert np.array_equal(again.outputs["scores"], witness.outputs["scores"])
    assert verifier.replay([1, 0.5, 0.5, 0.5], query) is None
    assert verifier.attack(root / "models/stops_when_hot.vnnlib") is None


@pytest.mark.parametrize(("arithmetic", "verdict"), [(None, "sat"), ("real", "unknown"), ("float32", "sat")])
def test_the_arithmetic_means_what_it_does_on_the_command_line(nir, tmp_path, arithmetic, verdict):
    """In float32, 3 * (1 + 2^-23) / 4 is a tie that rounds up. Only that reaches the threshold."""
    tripling = zoo.model("g (float[1] x) => (float[1] y) { y = Mul(x, w) }", w=np.float32([3]))
    model, query = zoo.save(tripling, tmp_path / "model.onnx"), tmp_path / "query.vnnlib"
    query.write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (and (>= X_0 0.25) (<= X_0 0.25000004) (>= Y_0 0.7500001)))"
    )
    options = ["--arithmetic", arithmetic] if arithmetic else []
    assert nir.json("verify", model, query, *options)["verdict"] == verdict
    assert nir_onnx.verify(model, query, arithmetic=arithmetic).verdict == verdict
    assert Verifier(model).verify(query, arithmetic=arithmetic).verdict == verdict
    assert (Verifier(model).replay([1], query, arithmetic=arithmetic) is not None) == (verdict == "sat")

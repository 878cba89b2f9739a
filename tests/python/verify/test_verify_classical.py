"""Proofs about scikit-learn's pipelines, QONNX, loops and sequences, with onnxruntime as the oracle."""

import itertools
import random

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

from support import classical, small_models
from support.queries import literal, write_query

REGRESSOR = "TreeEnsembleRegressor"


def save(path, nodes, width, outputs=("y",)):
    return small_models.save(path, nodes, [small_models.tensor("x", ["N", width])], outputs, {"": 17, classical.ML: 3})


def ml(op, inputs, outputs, **attributes):
    return helper.make_node(op, inputs.split(), outputs.split(), domain=classical.ML, **attributes)


def from_text(path, graph):
    imports = '"": 21, "ai.onnx.ml": 3, "qonnx.custom_op.general": 1'
    onnx.save(onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {graph}"), path)
    return path


def run(model, x):
    return onnxruntime.InferenceSession(model).run(None, {"x": np.float32(x)})


def answer(nir, model, lower, upper, behaviour, *options, outputs=1):
    query = write_query(model.with_suffix(".vnnlib"), lower, upper, outputs, behaviour)
    return nir.json("verify", model, query, "--timeout", 10, "--threads", 1, *options)


def verdict(*arguments, **options):
    return answer(*arguments, **options)["verdict"]


def stump(prefix, weights, threshold=0.0, mode="BRANCH_LEQ", targets=(0, 0), tracks_true=0):
    """The first weight is for where the test holds."""
    nodes = {"treeids": [0] * 3, "nodeids": [0, 1, 2], "featureids": [0] * 3, "modes": [mode, "LEAF", "LEAF"]}
    nodes |= {"values": [threshold, 0.0, 0.0], "truenodeids": [1, 0, 0], "falsenodeids": [2, 0, 0]}
    nodes |= {"missing_value_tracks_true": [tracks_true, 0, 0]}
    leaves = {"treeids": [0, 0], "nodeids": [1, 2], "ids": targets, "weights": weights}
    return {f"nodes_{k}": v for k, v in nodes.items()} | {f"{prefix}_{k}": v for k, v in leaves.items()}


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability


@pytest.mark.parametrize("arithmetic", [[], ["--arithmetic", "float32"]])
@pytest.mark.parametrize("seed", range(8))
def test_verdicts_on_forests_agree_with_enumeration(nir, tmp_path, seed, arithmetic):
    """A case of two constraints is left to the search on the Network."""
    g = Dice(seed)
    lists = classical.trees(g, "target", lambda tree: {0: g.uniform(-1, 1)}, 4, width=3)
    node = ml(
        REGRESSOR, "x", "y", n_targets=1, base_values=[0.5], aggregate_function=g.choice(["SUM", "AVERAGE"]), **lists
    )
    model = save(tmp_path / "m.onnx", [node], 3)
    # Thresholds are halves, so the quarters meet every cell. The box ends on thresholds.
    [values] = run(model, list(itertools.product(np.arange(-4, 5) / 4, repeat=3)))
    box = [-1] * 3, [1] * 3
    for slack, expected in ((1e-3, "unsat"), (-1e-3, "sat")):
        for behaviour in (f"(<= Y_0 {literal(values.min() - slack)})", f"(>= Y_0 {literal(values.max() + slack)})"):
            asked = behaviour if seed % 2 else f"(and {behaviour} (<= Y_0 99.0))"
            assert verdict(nir, model, *box, asked, *arithmetic) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_ranges_of_forests_hold_every_value(nir, tmp_path, seed):
    g = Dice(seed)
    lists = classical.trees(
        g, "target", lambda tree: {0: g.uniform(-1, 1), 1: g.random()}, 3, width=3, depth=3 + 2 * seed
    )
    model = save(tmp_path / "m.onnx", [ml(REGRESSOR, "x", "y", n_targets=2, **lists)], 3)
    [values] = run(model, list(itertools.product(np.arange(-8, 9) / 4, repeat=3)))
    query = write_query(tmp_path / "q.vnnlib", [-2] * 3, [2] * 3, 2, "(>= Y_0 0.0)")
    [ranges] = nir.json("bounds", model, query, "--arithmetic", "float32", "--threads", 1)["outputs"]
    assert np.isfinite([ranges["lower"], ranges["upper"]]).all()
    assert ((np.ravel(ranges["lower"]) <= values) & (values <= np.ravel(ranges["upper"]))).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_robustness_of_forests_agrees_with_enumeration(nir, tmp_path, seed):
    g = Dice(seed)
    lists = classical.trees(g, "class", lambda tree: dict(enumerate(classical.numbers(g, 3, 0, 1))), 6, width=3)
    node = ml(
        "TreeEnsembleClassifier", "x", "y p", classlabels_strings=list("abc"), base_values=[0.0, 0.1, 0.2], **lists
    )
    model = save(tmp_path / "m.onnx", [node], 3, ["y", "p"])
    np.save(tmp_path / "x.npy", np.float32([[0.25] * 3]))
    for steps in range(5):
        labels, _ = run(model, list(itertools.product(np.arange(1 - steps, 2 + steps) / 4, repeat=3)))
        found = nir.json("verify", model, "--around", tmp_path / "x.npy", "--radius", steps / 4, "--threads", 1)
        assert found["verdict"] == ("unsat" if len(set(labels)) == 1 else "sat")


def test_an_imputer_replaces_one_number(nir, tmp_path):
    model = save(
        tmp_path / "m.onnx", [ml("Imputer", "x", "y", imputed_value_floats=[9.0], replaced_value_float=1.0)], 1
    )
    assert verdict(nir, model, [0], [2], "(>= Y_0 8.0)") != "unsat"
    assert verdict(nir, model, [1], [1], "(>= Y_0 8.0)") == "sat"
    assert verdict(nir, model, [1 + 2**-23], [2], "(>= Y_0 8.0)") == "unsat"


@pytest.mark.parametrize("mode", classical.MODES)
def test_a_threshold_parts_neighbouring_floats(nir, tmp_path, mode):
    at = np.float32(0.1)
    node = ml(REGRESSOR, "x", "y", n_targets=1, **stump("target", [1.0, 0.0], float(at), mode))
    model = save(tmp_path / "m.onnx", [node], 1)
    below, above = np.nextafter(at, np.float32([0, 1]))
    for ends in ([0, below], [at, at], [above, 1]):
        holds = run(model, [ends[:1]])[0].item() == 1
        assert verdict(nir, model, ends[:1], ends[1:], "(>= Y_0 0.5)") == ("sat" if holds else "unsat")
        assert verdict(nir, model, ends[:1], ends[1:], "(<= Y_0 0.5)") == ("unsat" if holds else "sat")


def test_a_scaler_may_round_across_a_threshold(nir, tmp_path):
    nodes = [
        ml("Scaler", "x", "s", offset=[-1e4], scale=[1.0]),
        ml(REGRESSOR, "s", "y", n_targets=1, **stump("target", [0.0, 1.0], 1e4)),
    ]
    model = save(tmp_path / "m.onnx", nodes, 1)
    assert run(model, [[1e-4]])[0].item() == 0
    assert verdict(nir, model, [1e-4], [1], "(<= Y_0 0.5)") != "unsat"
    assert verdict(nir, model, [0.1], [1], "(<= Y_0 0.5)") == "unsat"


def test_the_rounding_of_a_sum_of_trees_counts(nir, tmp_path):
    one, other = stump("target", [1.0, 1.0]), stump("target", [2.0**-30] * 2)
    lists = {name: [*one[name], *([1] * len(one[name]) if "tree" in name else other[name])] for name in one}
    model = save(tmp_path / "m.onnx", [ml(REGRESSOR, "x", "y", n_targets=1, **lists)], 1)
    assert run(model, [[0]])[0].item() == 1
    assert verdict(nir, model, [-1], [1], "(<= Y_0 1.0)") != "unsat"


@pytest.mark.parametrize(
    "last",
    [
        ml(REGRESSOR, "r", "y", n_targets=1, **stump("target", [5.0, 0.0], -1.0, tracks_true=1)),
        ml("Imputer", "r", "y", imputed_value_floats=[5.0], replaced_value_float=np.nan),
    ],
)
def test_a_nan_is_not_overlooked(nir, tmp_path, last):
    model = save(tmp_path / "m.onnx", [helper.make_node("Sqrt", ["x"], ["r"]), last], 1)
    assert run(model, [[-1e-9]])[0].item() == 5
    assert verdict(nir, model, [-1e-9], [1], "(>= Y_0 4.0)", "--runtime", "reference") != "unsat"


def classifier(path, **labels):
    """The class is that of the greatest input."""
    names = {name.replace("ints", "int64s"): values for name, values in labels.items()}
    weights = {"coefficients": np.eye(3).ravel().tolist(), "intercepts": [0.0] * 3, "post_transform": "SOFTMAX"}
    nodes = [
        ml("Imputer", "x", "filled", imputed_value_floats=[0.0], replaced_value_float=np.nan),
        ml("Scaler", "filled", "scaled", offset=[1.0], scale=[2.0]),
        ml("LinearClassifier", "scaled", "label scores", **weights, **labels),
        ml("Normalizer", "scores", "shares", norm="L1"),
        ml("ZipMap", "shares", "map", **names),
    ]
    return save(path, nodes, 3, ["label", "map"])


@pytest.mark.parametrize("labels", [{"classlabels_ints": [0, 1, 2]}, {"classlabels_strings": ["c", "a", "b"]}])
def test_a_pipeline_with_a_label_and_a_map(nir, tmp_path, labels):
    model = classifier(tmp_path / "m.onnx", **labels)
    np.save(tmp_path / "x.npy", np.float32([[0, 1, 0]]))
    for radius, expected in ((0.49, "unsat"), (0.51, "sat")):
        assert nir.json("verify", model, "--around", tmp_path / "x.npy", "--radius", radius)["verdict"] == expected
    box = [0, 1, 0], [0.5, 2, 0.5]
    assert verdict(nir, model, *box, "(or (<= Y_0 0.5) (>= Y_0 1.5))") == "unsat"
    # The least probability of the second class is e / (e + 2), or 0.576.
    assert verdict(nir, model, *box, "(<= Y_2 0.55)", outputs=4) == "unsat"
    assert verdict(nir, model, *box, "(<= Y_2 0.6)", outputs=4) == "sat"


def test_labels_are_not_taken_for_positions(nir, tmp_path):
    model = classifier(tmp_path / "m.onnx", classlabels_ints=[1, 7, 0])
    np.save(tmp_path / "x.npy", np.float32([[0, 1, 0]]))
    assert "write a query" in nir("verify", model, "--around", tmp_path / "x.npy", "--radius", 0.1, status=2).stderr
    assert verdict(nir, model, [0, 1, 0], [0.5, 2, 0.5], "(<= Y_0 6.5)") == "unsat"
    assert verdict(nir, model, [0, 1, 0], [0.5, 2, 0.5], "(>= Y_0 6.5)") == "sat"


CHAIN = {
    "nodes_treeids": [0] * 5,
    "nodes_nodeids": range(5),
    "nodes_featureids": [0] * 5,
    "nodes_modes": ["BRANCH_EQ", "LEAF", "BRANCH_EQ", "LEAF", "LEAF"],
    "nodes_values": [1.0, 0.0, 2.0, 0.0, 7.0],
    "nodes_truenodeids": [1, 0, 3, 0, 0],
    "nodes_falsenodeids": [2, 0, 4, 0, 0],
    "target_treeids": [0] * 3,
    "target_weights": [1.0] * 3,
}
# Each with an input, and the last element of the result that the specification gives there.
MISREAD = {
    "a forest of two classes": (
        ml("TreeEnsembleClassifier", "x", "y p", classlabels_int64s=[0, 1], **stump("class", [0.25, 0.75])),
        (-1, 1, 0),
    ),
    "merged equalities": (
        ml(REGRESSOR, "x", "y", n_targets=2, target_nodeids=[1, 3, 4], target_ids=[0, 1, 0], **CHAIN),
        (2, 2, 1),
    ),
    "a leaf without weights": (
        ml(REGRESSOR, "x", "y", n_targets=1, target_nodeids=[1, 1, 3], target_ids=[0] * 3, **CHAIN),
        (3, 1, 0),
    ),
    "a lone base value": (
        ml(REGRESSOR, "x", "y", n_targets=2, base_values=[0.0, 3.0], **stump("target", [1.0, 1.0], targets=[0, 1])),
        (-1, 2, 3),
    ),
    "equal keys": (ml("LabelEncoder", "x", "y", keys_floats=[1.0, 1.0], values_floats=[5.0, 6.0]), (1, 1, 6)),
}


@pytest.mark.parametrize("name", MISREAD)
def test_what_onnxruntime_misreads_is_not_proved_for_it(nir, tmp_path, name):
    node, (x, outputs, right) = MISREAD[name]
    model = save(tmp_path / "m.onnx", [node], 1)
    assert run(model, [[x]])[0].ravel()[-1] != right
    strays = f"(or (>= Y_{outputs - 1} {right + 0.5}) (<= Y_{outputs - 1} {right - 0.5}))"
    assert verdict(nir, model, [x], [x], strays, "--runtime", "reference", outputs=outputs) == "unsat"
    found = answer(nir, model, [x], [x], strays, outputs=outputs)
    assert found["verdict"] == "unknown"
    assert "onnxruntime" in found["reason"]


STEP = "b (int64 i, bool c, float[1,2] s) => (bool d, float[1,2] t, float[1,2] u) { d = Identity(c)  %s }"
GRAPHS = {
    "Loop": "n = Constant<value_int = 3>()  half = Constant<value_float = 0.5>()  last, all = Loop<body = "
    + STEP % "h = Mul(s, half)  k = Cast<to = 1>(i)  t = Sub(h, k)  u = Relu(s)"
    + '>(n, "", x)  sums = ReduceSum<keepdims = 0>(all)  z = Add(last, sums)',
    "Scan": "one = Constant<value = float[1] {1}>()  last, z = Scan<num_scan_inputs = 1, scan_input_axes = [1], "
    "scan_input_directions = [1], scan_output_axes = [1], scan_output_directions = [1], body = b (float[1] s, "
    "float[1] e) => (float[1] t, float[1] u) { t = Sub(e, s)  u = Add(t, e) }>(one, x)",
    "sequences": "at = Constant<value_int = -2>()  s = SplitToSequence<axis = 1, keepdims = 0>(x)  "
    "e = SequenceAt(s, at)  n = Neg(e)  t = SequenceInsert(s, n)  u = SequenceErase(t, at)  "
    "z = ConcatFromSequence<axis = 1, new_axis = 1>(u)",
    "LpNormalization": "z = LpNormalization<p = 2>(x)",
    "Binarizer": "z = ai.onnx.ml.Binarizer<threshold = 1.5>(x)",
    "Imputer": "z = ai.onnx.ml.Imputer<imputed_value_floats = [9.0, 0.5], replaced_value_float = 0.0>(x)",
    "OneHotEncoder": "h = ai.onnx.ml.OneHotEncoder<cats_int64s = [2, 0, 1]>(x)  "
    "v = Constant<value_floats = [3.0, 9.0, 1.0]>()  z = MatMul(h, v)",
    "LabelEncoder": "z = ai.onnx.ml.LabelEncoder<keys_floats = [2.0], values_floats = [4.0], default_float = 1.0>(x)",
    "SVMRegressor": 'z = ai.onnx.ml.SVMRegressor<kernel_type = "RBF", kernel_params = [0.5, 0.0, 0.0], n_supports = 2, '
    "support_vectors = [1.0, 2.0, 0.0, 0.0], coefficients = [1.0, -1.0], rho = [0.5]>(x)",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_the_largest_output_is_found(nir, tmp_path, name):
    weighted = "w = Constant<value_floats = [1.0, -0.5]>()  p = Mul(z, w)  y = ReduceSum(p)"
    model = from_text(tmp_path / "m.onnx", f"g (float[1,2] x) => (float[1,1] y) {{ {GRAPHS[name]}  {weighted} }}")
    session = onnxruntime.InferenceSession(model)
    points = np.float32(list(itertools.product(np.linspace(1, 2, 9), repeat=2)))
    largest = max(session.run(None, {"x": point[None]})[0].item() for point in points)
    assert verdict(nir, model, [1, 1], [2, 2], f"(>= Y_0 {literal(largest + 0.05)})") == "unsat"
    assert verdict(nir, model, [1, 1], [2, 2], f"(>= Y_0 {literal(largest - 0.05)})") == "sat"


def test_an_endless_loop_is_not_unrolled(nir, tmp_path):
    body = STEP % "t = Neg(s)  u = Neg(s)"
    graph = f'g (float[1,2] x) => (float[1,2] y) {{ y, all = Loop<body = {body}>("", "", x) }}'
    assert "partly" in nir("inspect", from_text(tmp_path / "m.onnx", graph)).stdout


@pytest.mark.parametrize(
    ("node", "largest"),
    [
        ("Quant<signed = 1, narrow = 1>(x, half, zero, three)", 1),  # 1.2 is nearest to two halves.
        ("BipolarQuant(x, half)", 0.5),
        ('MultiThreshold<out_dtype = "INT4", out_scale = 2.0, out_bias = -1.0>(x, steps)', 3),
    ],
)
def test_qonnx(nir, tmp_path, node, largest):
    weights = "float half = {0.5}, float zero = {0}, float three = {3}, float[1,3] steps = {0, 1, 2}"
    graph = f"g (float[1,1] x) => (float[1,1] y) <{weights}> {{ y = qonnx.custom_op.general.{node} }}"
    model = from_text(tmp_path / "m.onnx", graph)
    proved = answer(nir, model, [-1], [1.2], f"(>= Y_0 {largest + 0.1})")
    assert (proved["verdict"], proved["runtimes"]) == ("unsat", ["reference"])
    assert verdict(nir, model, [-1], [1.2], f"(>= Y_0 {largest - 0.1})") == "sat"

"""Random nodes of ai.onnx.ml and QONNX. Each function adds some to a RandomGraph."""

import itertools

import numpy as np
from onnx import numpy_helper

ML = "ai.onnx.ml"
FEATURES = 4
TRANSFORMS = [None, "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
ROUNDING_MODES = ["ROUND", "HALF_EVEN", "CEIL", "floor", "UP", "DOWN", "HALF_UP", "HALF_DOWN"]


def numbers(g, count, low=-1, high=1):
    return [g.uniform(low, high) for _ in range(count)]


def rows(g, dtypes=("float32",), flat=True):
    return g.input([FEATURES] if flat and g.chance(0.2) else [g.randint(1, 6), FEATURES], g.choice(dtypes), -2, 2)


def labels(g, count, integers):
    chosen = g.sample(range(20), count)
    return {integers: chosen} if g.chance() else {"classlabels_strings": [f"class {label}" for label in chosen]}


def words(g, shape):
    return np.array([g.choice("abcd") for _ in range(np.prod(shape))], object).reshape(shape)


def encoders(g):
    shape = g.shape(1, 2, empty=0)
    integers, texts = g.input(shape, "int64", 0, 4), g.feed(words(g, shape))
    g.node("OneHotEncoder", g.input(shape, g.choice(["int64", "float32"]), -2, 3), domain=ML, cats_int64s=[2, -1, 0])
    g.node("OneHotEncoder", texts, domain=ML, cats_strings=list("dbac"), zeros=g.maybe(0))
    pairs = {"cats_int64s": [3, 1], "cats_strings": ["a", "c"]}
    g.node("CategoryMapper", integers, domain=ML, default_string=g.maybe("other"), **pairs)
    g.node("CategoryMapper", texts, domain=ML, default_int64=g.maybe(7), **pairs)


def features(g):
    count, batch = g.choice([1, FEATURES]), g.randint(1, 3)
    gaps = g.array([batch, FEATURES], "int64", 0, 3).astype(np.float32)
    gaps[gaps == 3] = np.nan
    replaced = g.choice([None, 1.0, np.nan])
    g.node("Imputer", g.feed(gaps), domain=ML, imputed_value_floats=numbers(g, count), replaced_value_float=replaced)
    integers = g.input([batch, FEATURES], "int64", 0, 2)
    g.node("Imputer", integers, domain=ML, imputed_value_int64s=range(5, 5 + count), replaced_value_int64=g.maybe(2))
    dtype = g.choice(["float32", "float64", "int32", "int64"])
    parts = [g.input([batch, g.randint(1, 3)], dtype) for _ in range(g.randint(1, 3))]
    g.node("FeatureVectorizer", *parts, domain=ML, inputdimensions=[g.randint(1, 3) for _ in parts])


def linear_models(g):
    targets, classes = g.randint(1, 3), g.randint(2, 4)
    g.node(
        "LinearRegressor",
        rows(g),
        domain=ML,
        targets=targets,
        coefficients=numbers(g, targets * FEATURES),
        intercepts=g.maybe(numbers(g, targets)),
        post_transform=g.choice(TRANSFORMS),
    )
    count = 1 if classes == 2 and g.chance() else classes
    g.node(
        "LinearClassifier",
        rows(g, ["float32", "float64", "int32", "int64"]),
        outputs=2,
        domain=ML,
        coefficients=numbers(g, count * FEATURES),
        intercepts=numbers(g, count),
        multi_class=g.maybe(1),
        post_transform=g.choice(TRANSFORMS),
        **labels(g, classes, "classlabels_ints"),
    )


def machine(g, vectors, sums):
    kernel = g.choice([None, "LINEAR", "POLY", "RBF", "SIGMOID"]) if vectors else None
    return {
        "domain": ML,
        "kernel_type": kernel,
        "kernel_params": [g.uniform(0.1, 0.3), g.uniform(-1, 1), float(g.randint(1, 4))],
        "support_vectors": numbers(g, vectors * FEATURES) or None,
        "coefficients": numbers(g, sums * (vectors or FEATURES)),
        "post_transform": g.choice(TRANSFORMS),
    }


def support_vector_machines(g):
    vectors = g.choice([0, 1, 5])
    g.node(
        "SVMRegressor", rows(g), n_supports=vectors, one_class=g.maybe(1), rho=numbers(g, 1), **machine(g, vectors, 1)
    )
    classes = g.randint(2, 4)
    pairs = classes * (classes - 1) // 2
    counts = [g.randint(1, 3) for _ in range(classes)] if g.chance(0.8) else []
    calibration = {"prob_a": numbers(g, pairs, -3, -1), "prob_b": numbers(g, pairs)} if counts and g.chance() else {}
    g.node(
        "SVMClassifier",
        rows(g, ["float32", "float64", "int64"]),
        outputs=2,
        vectors_per_class=counts or None,
        rho=numbers(g, pairs),
        **machine(g, sum(counts), classes - 1 if counts else classes),
        **calibration,
        **labels(g, classes, "classlabels_ints"),
    )


def trees(g, prefix, weigh, count, modes=MODES, width=FEATURES, depth=3):
    """The lists of an older ensemble. `weigh(tree)` gives a leaf's weights by target.

    No feature is tested for equality twice in a row, since onnxruntime merges such tests wrongly.
    """
    nodes, leaves = [], []

    def grow(tree, number, unused, levels, barred):
        if levels == 0 or g.chance(0.15):
            nodes.append((tree, number, "LEAF", 0, 0.0, 0, 0, 0))
            leaves.extend((tree, number, *entry) for entry in weigh(tree).items())
            return
        mode, feature = g.choice(modes), g.choice([k for k in range(width) if k != barred])
        children = (next(unused), next(unused))
        nodes.append((tree, number, mode, feature, g.randint(-3, 3) / 2, *children, g.randint(0, 1)))
        for child in children:
            grow(tree, child, unused, levels - 1, feature if mode.endswith("EQ") and mode != "BRANCH_LEQ" else None)

    for tree in range(count):
        grow(tree, 0, itertools.count(1), depth, None)
    columns = "treeids nodeids modes featureids values truenodeids falsenodeids missing_value_tracks_true"
    names = [f"nodes_{name}" for name in columns.split()]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(names, map(list, [*zip(*nodes, strict=True), *zip(*leaves, strict=True)]), strict=True))


def rows_with_ties(g, dtype):
    x = g.array([g.randint(1, 12), FEATURES], "int64", -4, 4)
    return g.feed(x if dtype == "int64" else np.where(x == 4, np.nan, x / 2).astype(dtype))


def with_tensors(g, attributes, dtype):
    """The numbers of a float64 model may be tensors."""
    g.versions[ML] = 3
    if dtype == "float64" and g.chance():
        for name in attributes.keys() & {"nodes_values", "target_weights", "class_weights"}:
            attributes[f"{name}_as_tensor"] = numpy_helper.from_array(np.array(attributes.pop(name)))
    return attributes


def tree_regressor(g):
    targets, dtype = g.randint(1, 3), g.choice(["float32", "float64"])
    # Probabilities far from a half, where the approximation of the probit loses its digits.
    is_probit = g.chance(0.15)
    low, high = (0.1, 0.3) if is_probit else (-1, 1)
    lists = trees(g, "target", lambda tree: dict(enumerate(numbers(g, targets, low, high))), g.randint(1, 4))
    g.node(
        "TreeEnsembleRegressor",
        rows_with_ties(g, dtype),
        domain=ML,
        n_targets=targets,
        aggregate_function="AVERAGE" if is_probit else g.choice([None, "SUM", "AVERAGE", "MIN", "MAX"]),
        base_values=None if is_probit else g.maybe(numbers(g, targets)),
        post_transform="PROBIT" if is_probit else g.choice(TRANSFORMS),
        **with_tensors(g, lists, dtype),
    )


def tree_classifier(g):
    """Of two classes, only the form that onnxruntime gets right."""
    classes, dtype = g.randint(2, 4), g.choice(["float32", "float64", "int64"])
    weigh = g.choice(
        [
            lambda tree: dict(enumerate(numbers(g, classes, 0, 1))),
            lambda tree: {tree % classes: g.uniform(-1, 1)},
            lambda tree: {g.randrange(classes): g.uniform(-1, 1)},
        ]
    )
    lists = trees(g, "class", weigh if classes > 2 else lambda tree: {0: g.uniform(-1, 1)}, g.randint(1, 5))
    lists["class_weights"][0] = -0.25
    g.node(
        "TreeEnsembleClassifier",
        rows_with_ties(g, dtype),
        outputs=2,
        domain=ML,
        base_values=g.maybe(numbers(g, classes if classes > 2 else 1)),
        post_transform=g.choice(TRANSFORMS if classes > 2 else ["NONE", "LOGISTIC"]),
        **labels(g, classes, "classlabels_int64s"),
        **with_tensors(g, lists, dtype),
    )


def tree_ensemble(g):
    """Trees of three branches and four leaves."""
    g.versions[ML] = 5
    count, targets, dtype = g.randint(1, 3), g.randint(1, 3), g.choice(["float32", "float64"])
    modes = [g.randint(0, 6) for _ in range(3 * count)]
    members = [value for mode in modes if mode == 6 for value in [*g.sample([0, 0.5, 1, 2], 2), np.nan]]

    def tensor(values, dtype=dtype):
        return numpy_helper.from_array(np.array(values, dtype))

    g.node(
        "TreeEnsemble",
        rows_with_ties(g, dtype),
        domain=ML,
        n_targets=targets,
        aggregate_function=g.maybe(g.randint(0, 3)),
        post_transform=g.choice([None, 0, 3]),  # onnxruntime swaps 1 and 2.
        tree_roots=range(0, 3 * count, 3),
        nodes_modes=tensor(modes, np.uint8),
        nodes_featureids=[feature for _ in range(count) for feature in g.sample(range(FEATURES), 3)],
        nodes_splits=tensor([g.randint(-3, 3) / 2 for _ in modes]),
        nodes_truenodeids=[child for k in range(count) for child in (3 * k + 1, 4 * k, 4 * k + 2)],
        nodes_falsenodeids=[child for k in range(count) for child in (3 * k + 2, 4 * k + 1, 4 * k + 3)],
        nodes_trueleafs=[0, 1, 1] * count,
        nodes_falseleafs=[0, 1, 1] * count,
        nodes_missing_value_tracks_true=g.maybe([g.randint(0, 1) for _ in modes]),
        membership_values=tensor(members) if members else None,
        leaf_targetids=[g.randrange(targets) for _ in range(4 * count)],
        leaf_weights=tensor(numbers(g, 4 * count)),
    )


def quantizers(g):
    """On quarters, with scales that are powers of two, so that ties are frequent and every step is exact."""
    domain = g.choice(["qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas"])
    x = g.feed(g.array([2, 3, 4, 3], "int64", -24, 24).astype(np.float32) / 4)

    def number(value):
        return g.constant(value, np.float32)

    scale, zero = g.operand(g.choice([0.5, [[[0.25]], [[0.5]], [[2]]]]), np.float32), number(g.randint(0, 1))
    code = {"domain": domain, "signed": g.randint(0, 1), "narrow": g.randint(0, 1)}
    bits, mode = g.operand(g.randint(1, 4), np.float32), g.choice(ROUNDING_MODES)
    g.node(g.choice(["Quant", "IntQuant"]), x, scale, zero, bits, rounding_mode=g.maybe(mode), **code)
    g.node("BipolarQuant", x, scale, domain=domain)
    g.node("Trunc", x, scale, zero, number(6), number(4), domain=domain, rounding_mode=mode)
    g.node("Trunc", x, number(0.25), zero, number(6), number(1), number(3), rounding_mode=mode, **code)
    g.node(
        "MultiThreshold",
        x,
        number(np.sort(g.array([g.choice([1, 3]), 3], "int64"))),
        domain=domain,
        out_dtype="INT4",
        out_scale=g.maybe(2.0),
        out_bias=g.maybe(-1.5),
        data_layout=g.choice([None, "NCHW", "NHWC"]),
    )


RUN_BY_ONNXRUNTIME = [
    encoders,
    features,
    linear_models,
    support_vector_machines,
    tree_regressor,
    tree_classifier,
    tree_ensemble,
]

"""Each operator and type that `nir supports` claims is held against `nir bounds`, on the cases of the onnx package."""

import collections
import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support import small_models
from support.onnx_suites import DATA

TYPES = {"real": np.float32, "float32": np.float32, "int8": np.int8, "uint8": np.uint8}
TRUTH = "zero = Constant<value_float = 0.0>()  p = Greater(x, zero)  q = Less(x, zero)"
BRANCH = "b () => (float[2] r) { r = Neg(x) }"
# The package's cases for these have no input that is a number.
WRITTEN_OUT = {
    **{op: f"{TRUTH}  t = {op}(p, q)  y = Cast<to = 1>(t)" for op in ("And", "Or", "Xor")},
    "Not": f"{TRUTH}  t = Not(p)  y = Cast<to = 1>(t)",
    "Cast": "y = Cast<to = 1>(x)",
    "CastLike": "like = Constant<value_float = 0.0>()  y = CastLike(x, like)",
    "Constant": "c = Constant<value_float = 1.0>()  y = Add(x, c)",
    "If": f"c = Constant<value = bool {{1}}>()  y = If<then_branch = {BRANCH}, else_branch = {BRANCH}>(c)",
    "Scan": "t = Scan<num_scan_inputs = 1, body = b (e) => (r) { r = Identity(e) }>(x)  y = Cast<to = 1>(t)",
    "SequenceEmpty": "e = SequenceEmpty()  s = SequenceInsert(e, x)  y = ConcatFromSequence<axis = 0>(s)",
    **{
        op: f"s = {op}(x)  t = ConcatFromSequence<axis = 0>(s)  y = Cast<to = 1>(t)"
        for op in ("SequenceConstruct", "SplitToSequence")
    },
}


@pytest.fixture(scope="module")
def cases():
    by_operator = collections.defaultdict(list)
    for path in sorted((DATA / "node").glob("*/model.onnx")):
        graph = onnx.load(path).graph
        if len(graph.node) == 1 and all(value.type.HasField("tensor_type") for value in graph.input):
            by_operator[graph.node[0].op_type].append(path.parent)
    return by_operator


def allows(op, dtype):
    """Whether the standard has the operator for data of this type."""
    schema = onnx.defs.get_schema(op)
    data = {"Where": 1, "OneHot": 2}.get(op, 0)
    name = {"float32": "float"}.get(np.dtype(dtype).name, np.dtype(dtype).name)
    return f"tensor({name})" in schema.inputs[data].types if schema.inputs else dtype == np.float32


def retyped(folder, dtype):
    """For each operand of the first one's type: the case in `dtype`, with only that operand as an input."""
    model = onnx.load(folder / "model.onnx")
    (node,), version = model.graph.node, model.opset_import[0].version
    files = sorted((folder / "test_data_set_0").glob("input_*.pb"), key=lambda file: int(file.stem[6:]))
    arrays = [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
    formal = onnx.defs.get_schema(node.op_type, version).inputs
    kinds = [formal[min(k, len(formal) - 1)].type_str for k, name in enumerate(node.input) if name]
    for chosen in range(len(arrays)):
        with np.errstate(invalid="ignore"):
            cast = [a.astype(dtype) if kind == kinds[chosen] else a for a, kind in zip(arrays, kinds, strict=True)]
        weights = [numpy_helper.from_array(a, value.name) for a, value in zip(cast, model.graph.input, strict=True)]
        point = weights.pop(chosen)
        inputs = [small_models.tensor(point.name, point.dims, point.data_type)]
        yield ([node], inputs, [model.graph.output[0].name], {"": version}, weights), cast[chosen]


def attempts(op, dtype, cases, path):
    """Models that are written to `path` in turn, each with a point."""
    if op in WRITTEN_OUT:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        name = onnx.TensorProto.DataType.Name(element).lower()
        small_models.from_text(path, f"g ({name}[2] x) => (float[2] y) {{ {WRITTEN_OUT[op]} }}")
        yield np.array([1, 2], dtype)
        return
    for parts, point in itertools.chain.from_iterable(retyped(folder, dtype) for folder in cases[op][:8]):
        small_models.save(path, *parts)
        yield point


def is_bounded(nir, op, kind, cases, folder):
    for point in attempts(op, TYPES[kind], cases, folder / "m.onnx"):
        np.save(folder / "x.npy", point)
        region = ["--around", "x.npy", "--radius", 1e-4 if point.dtype == np.float32 else 1]
        arithmetic = ["--arithmetic", "real" if kind == "real" else "float32", "--runtime", "reference"]
        done = nir("bounds", "m.onnx", *region, *arithmetic, "--json", "--threads", 1, cwd=folder, status=None)
        if done.returncode == 0 and "Infinity" not in done.stdout and "nothing is proved" not in done.stdout:
            return True
    return False


def test_whatever_is_claimed_can_be_bounded(nir, cases, tmp_path):
    assert nir("supports", "--onnx-element-types").stdout.split() == list(TYPES)
    lines = [line.split() for line in nir("supports", "--onnx-operators").stdout.splitlines()]
    claims = [(op, kind) for op, *kinds in lines for kind in kinds or TYPES if allows(op, TYPES[kind])]
    assert len(claims) > 300
    false = [f"{op} {kind}" for op, kind in claims if not is_bounded(nir, op, kind, cases, tmp_path)]
    assert not false, ", ".join(false)

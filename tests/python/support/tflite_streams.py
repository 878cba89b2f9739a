"""TFLite models with state, subgraphs, sparse weights or int16, and what TensorFlow 2.19 gives over several runs.

After a change to the models, record the results anew, as for `tflite_kernels`:

    cd tests/python && python -m support.tflite_streams
"""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy import float16, float32, int8, int16, int32, int64

from support import flat_files
from support.flat_arithmetic import Samples
from support.flat_files import Case, Tensor
from support.tflite_kernels import RESOLVERS, STEP, interpreter

RECORD = Path(__file__).with_suffix(".npz")
STEPS = 4


@dataclass
class Model:
    """Its outputs are the results of its cases, unless they are listed."""

    cases: list
    outputs: list | None = None
    subgraphs: list = field(default_factory=list)
    inputs: list | None = None

    def document(self):
        whole = {"version": 3, "operator_codes": [], "subgraphs": [], "buffers": [{}]}
        for part in (self, *self.subgraphs):
            own, tensors = flat_files.tflite_document(part.cases), flat_files.tensors_of(part.cases)
            (graph,) = own["subgraphs"]
            for side, listed in (("inputs", part.inputs), ("outputs", part.outputs)):
                if listed is not None:
                    graph[side] = [tensors.index(x) for x in listed]
            for tensor in graph["tensors"]:
                if "buffer" in tensor:
                    tensor["buffer"] += len(whole["buffers"])
            for operator in graph["operators"]:
                operator["opcode_index"] += len(whole["operator_codes"])
            for key in ("operator_codes", "subgraphs", "buffers"):
                whole[key] += own[key]
        return whole

    def save(self, path):
        return flat_files.save(path, self.document())

    def steps(self):
        """The inputs of each run. A list of bools takes turns."""
        make, given = Samples(20), self.inputs or flat_files.inputs_of(self.cases)
        return [
            [
                x.value ^ bool(step % 2) if x.value.dtype == bool else make.array(x.value.dtype.type, *x.value.shape)
                for x in given
            ]
            for step in range(STEPS)
        ]


def zeros(dtype, *shape, **codes):
    return Tensor(np.zeros(shape, dtype), **codes)


def given(dtype, *shape, **codes):
    return zeros(dtype, *shape, is_input=True, **codes)


def variable(dtype, *shape, **codes):
    return zeros(dtype, *shape, fields={"is_variable": True}, **codes)


def weights(make, dtype, *shape, scale=0.004):
    if dtype is float32:
        return make.array(float32, *shape) / 5
    return Tensor(make.array(dtype, *shape).clip(-np.iinfo(dtype).max), scale * make.random.uniform(0.8, 1.2))


def lstm(kind, steps, extras="", cell_bits=11, **options):
    """`kind` is that of the weights and of the rest. Without steps, it is the plain LSTM."""
    make, (weight, real) = Samples(21), kind
    on_codes, batch, cells, width = real is int8, 2, 5, 4 if "projection" in extras else 5
    before = (batch,) if not steps else (steps, batch) if options.get("time_major") else (batch, steps)
    hidden = {"scale": 0.0077, "zero_point": -4} if on_codes else {}

    def gates(dtype, *shape, count=4, scale=0.004):
        made = [weights(make, dtype, *shape, scale=scale) for _ in range(count)]
        return [None, *made[1:]] if "coupled" in extras else made

    def biases(*shape):
        return make.array(int32, *shape) if on_codes else weights(make, float32, *shape)

    operands = [
        given(real, *before, 3, **({"scale": 0.04, "zero_point": 9} if on_codes else {})),
        *gates(weight, cells, 3),
        *gates(weight, cells, width),
        *(gates(int16, cells, count=3, scale=2e-5) if on_codes else gates(weight, cells, count=3)),
        *[None if gate == 0 and "coupled" in extras else biases(cells) for gate in range(4)],
        *([weights(make, weight, width, cells), biases(width)] if "projection" in extras else [None] * 2),
        variable(real, batch, width, **hidden),
        variable(int16, batch, cells, scale=2.0**-cell_bits) if on_codes else variable(real, batch, cells),
        *(gates(float32, cells) if "norm" in extras else [None] * 4),
    ]
    if "peephole" not in extras:
        operands[9:12] = [None] * 3
    inner = {"scale": 0.0069, "zero_point": 7} if "projection" in extras else hidden
    intermediates = [zeros(float32, 0) for _ in range(4)] + [zeros(int8, 0, **inner)] if on_codes else []
    name, table = ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM") if steps else ("LSTM", "LSTM")
    options = {"fused_activation_function": "TANH"} | options
    return Model([Case(name, operands, zeros(real, *before, width, **hidden), table, options, 0, intermediates)])


def svdf(kind, **options):
    make, (weight, real) = Samples(22), kind
    options = {"rank": 2, "fused_activation_function": "RELU"} | options
    if real is int8:
        x, y = given(int8, 2, 5, scale=0.05, zero_point=-7), zeros(int8, 2, 3, scale=0.2, zero_point=-20)
        rest = [weights(make, int16, 6, 3, scale=4e-5), make.array(int32, 3), variable(int16, 2, 18, scale=2e-4)]
    else:
        x, y = given(real, 2, 5), zeros(real, 2, 3)
        rest = [weights(make, weight, 6, 3), weights(make, real, 3), variable(real, 2, 18)]
    return Model([Case("SVDF", [x, weights(make, weight, 6, 5), *rest], y, "SVDF", options)])


def handle(name):
    resource = Tensor(np.zeros((), int32), fields={"type": "RESOURCE"})
    return resource, Case("VAR_HANDLE", [], resource, "VarHandle", {"container": "", "shared_name": name})


CALL_ONCE = Case("CALL_ONCE", [], [], "CallOnce", {"init_subgraph_index": 1})


def window():
    """A streaming layer, which sees the last three inputs."""
    make, codes = Samples(23), {"scale": 0.05, "zero_point": -3}
    (first, opening), (past, reopening) = handle("past"), handle("past")
    start = Model([opening, Case("ASSIGN_VARIABLE", [first, Tensor(make.array(int8, 2, 4), **codes)], [])], [])
    before, seen, after = (zeros(int8, rows, 4, **codes) for rows in (2, 3, 2))
    dense, y = weights(make, int8, 5, 12), zeros(int8, 1, 5, scale=0.06, zero_point=2)
    cases = [
        CALL_ONCE,
        reopening,
        Case("READ_VARIABLE", [past], before),
        Case("CONCATENATION", [before, given(int8, 1, 4, **codes)], seen, "Concatenation", {"axis": 0}),
        Case("SLICE", [seen, int32([1, 0]), int32([2, 4])], after),
        Case("ASSIGN_VARIABLE", [past, after], []),
        Case("FULLY_CONNECTED", [seen, dense, None], y, "FullyConnected"),
    ]
    return Model(cases, [y], [start])


def running_sum():
    """It reads its sum again after the write, and has a factor that is only read."""
    (a, opens_a), (b, opens_b), (total, opens_total), (factor, opens_factor) = map(handle, ["sum", "factor"] * 2)
    halves, old, new, again, read, y = (zeros(float32, 2) for _ in range(6))
    start = [
        opens_a,
        opens_b,
        Case("DEQUANTIZE", [float16([0.5, -1.5])], halves),
        Case("ASSIGN_VARIABLE", [a, halves], []),
        Case("ASSIGN_VARIABLE", [b, float32([2, 3])], []),
    ]
    cases = [
        CALL_ONCE,
        opens_total,
        opens_factor,
        Case("READ_VARIABLE", [total], old),
        Case("ADD", [old, given(float32, 2)], new, "Add"),
        Case("ASSIGN_VARIABLE", [total, new], []),
        Case("READ_VARIABLE", [total], again),
        Case("READ_VARIABLE", [factor], read),
        Case("MUL", [again, read], y, "Mul"),
    ]
    return Model(cases, [y], [Model(start, [])])


def branch():
    sides = [Model([Case(name, [given(float32, 3)], zeros(float32, 3))]) for name in ("ABS", "NEG")]
    options = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    return Model([Case("IF", [given(bool, 1), given(float32, 3)], zeros(float32, 3), "If", options)], None, sides)


def loop():
    """A list that grows by its next element, doubled, until it has taken three."""

    def carried():
        return given(int32, 1), given(float32, 2, fields={"shape_signature": [-1]})

    (i, items), (j, others) = carried(), carried()
    goes_on, item, twice, following = zeros(bool, 1), zeros(float32, 1), zeros(float32, 1), zeros(int32, 1)
    longer, y = (zeros(float32, 3, fields={"shape_signature": [-1]}) for _ in range(2))
    unused = Case("ABS", [others], zeros(float32, 2, fields={"shape_signature": [-1]}))
    condition = Model([Case("LESS", [j, int32([3])], goes_on), unused], [goes_on])
    body = [
        Case("SLICE", [items, i, int32([1])], item),
        Case("ADD", [item, item], twice, "Add"),
        Case("CONCATENATION", [items, twice], longer, "Concatenation", {"axis": 0}),
        Case("ADD", [i, int32([1])], following, "Add"),
    ]
    options = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
    main = Case("WHILE", [int32([0]), given(float32, 2)], [zeros(int32, 1), y], "While", options)
    return Model([main], None, [condition, Model(body, [following, longer], inputs=[i, items])])


def sparse(dense, order=(0, 1), block=None):
    """A matrix whose second axis, in this order, is compressed. A block lies along the last axis."""
    parts = dense.reshape(len(dense), -1, block or 1).transpose(*order, 2)
    is_kept = parts.any(-1)
    levels = [
        {"format": "DENSE", "dense_size": len(parts)},
        {
            "format": "SPARSE_CSR",
            "array_segments_type": "Int32Vector",
            "array_segments": {"values": [0, *is_kept.sum(1).cumsum().tolist()]},
            "array_indices_type": "Uint8Vector" if dense.dtype == float16 else "Int32Vector",
            "array_indices": {"values": is_kept.nonzero()[1].tolist()},
        },
    ]
    layout = {"traversal_order": list(order), "dim_metadata": levels}
    if block:
        layout["traversal_order"] += [2]
        layout |= {"block_map": [1], "dim_metadata": [*levels, {"format": "DENSE", "dense_size": block}]}
    return Tensor(parts[is_kept], fields={"shape": dense.shape, "sparsity": layout})


def sparse_weights():
    make = Samples(24)
    dense, x = make.array(float32, 6, 8) * make.array(np.bool_, 6, 2).repeat(4, 1), given(float32, 2, 8)
    whole, halves, widened = (zeros(dtype, 6, 8) for dtype in (float32, float16, float32))
    cases = [
        Case("DENSIFY", [sparse(dense, (1, 0))], whole),
        Case("DENSIFY", [sparse(float16(dense), block=2)], halves),
        Case("DEQUANTIZE", [halves], widened),
    ]
    products = [
        Case("FULLY_CONNECTED", [x, matrix, None], zeros(float32, 2, 6), "FullyConnected", version=version)
        for matrix, version in [(whole, 1), (widened, 1), (sparse(dense), 8), (sparse(dense, block=4), 8)]
    ]
    return Model(cases + products, flat_files.results_of(products))


def short_cases():
    make = Samples(25)
    x, other = (given(int16, 1, 4, 3, 5, scale=scale) for scale in (2.3e-4, 1.1e-4))
    scales = float32(make.random.uniform(0.003, 0.005, 5))

    def filters(*shape, axis=0):
        return Tensor(make.array(int8, *shape).clip(-127), scales, 0, axis)

    def bias(dtype=int64):
        return Tensor(make.array(dtype, 5) * 500, scales * float32(x.scale))

    def result(scale, *shape):
        return zeros(int16, *(shape or x.value.shape), scale=scale)

    relu, narrow = {"fused_activation_function": "RELU6"}, {"quantized_bias_type": "INT32"}
    deep, pool = STEP | {"depth_multiplier": 1}, STEP | {"filter_height": 2, "filter_width": 3}
    dense, plain = weights(make, int8, 5, 5), {"pot_scale_int16": False}
    one_bias = Tensor(bias().value, dense.scale * x.scale)
    powers, axes = given(int16, 300, scale=2**-12), int32([1, 2])
    many, scores = given(int16, 700, scale=3.7e-4), given(int16, 300, 4, scale=2**-11)
    return {
        "conv": Case("CONV_2D", [x, filters(5, 2, 2, 5), bias()], result(3e-4), "Conv2D", STEP | relu),
        "narrow_conv": Case("CONV_2D", [x, filters(5, 2, 2, 5), bias(int32)], result(5e-4), "Conv2D", STEP | narrow),
        "depthwise": Case(
            "DEPTHWISE_CONV_2D", [x, filters(1, 2, 2, 5, axis=3), bias()], result(2e-4), "DepthwiseConv2D", deep
        ),
        "transposed": Case(
            "TRANSPOSE_CONV",
            [int32(x.value.shape), filters(5, 2, 2, 5), x, bias()],
            result(4e-4),
            "TransposeConv",
            STEP,
        ),
        "dense": Case("FULLY_CONNECTED", [x, dense, one_bias], result(3e-4, 12, 5), "FullyConnected"),
        "dense_by_channel": Case("FULLY_CONNECTED", [x, filters(5, 5), bias()], result(3e-4, 12, 5), "FullyConnected"),
        "dense_alone": Case("FULLY_CONNECTED", [x, dense, None], result(3e-4, 12, 5), "FullyConnected"),
        "narrow_dense": Case(
            "FULLY_CONNECTED", [x, filters(5, 5), bias(int32)], result(3e-4, 12, 5), "FullyConnected", narrow
        ),
        "add": Case("ADD", [x, other], result(2.9e-4), "Add", plain | relu),
        "sub": Case("SUB", [x, other], result(2.9e-4), "Sub", plain),
        "mul": Case("MUL", [x, other], result(6e-4), "Mul"),
        "average": Case("AVERAGE_POOL_2D", [x], result(x.scale), "Pool2D", pool),
        "max_pool": Case("MAX_POOL_2D", [x], result(x.scale), "Pool2D", pool),
        "relu": Case("RELU", [x], result(1.7e-4)),
        "relu6": Case("RELU6", [x], result(2.7e-4)),
        "leaky": Case("LEAKY_RELU", [x], result(1.9e-4), "LeakyRelu", {"alpha": 0.3}),
        "logistic": Case("LOGISTIC", [many], result(2**-15, 700)),
        "tanh": Case("TANH", [many], result(2**-15, 700)),
        "logistic_of_fractions": Case("LOGISTIC", [powers], result(2**-15, 300)),
        "tanh_of_fractions": Case("TANH", [powers], result(2**-15, 300)),
        "softmax": Case("SOFTMAX", [scores], result(2**-15, 300, 4), "Softmax", {"beta": 0.9}),
        "mean": Case("MEAN", [x, axes], result(1.3e-4, 1, 5), "Reducer"),
        "greatest": Case("REDUCE_MAX", [x, axes], result(x.scale, 1, 5), "Reducer"),
        "least": Case("REDUCE_MIN", [x, axes], result(x.scale, 1, 5), "Reducer"),
        "maximum": Case("MAXIMUM", [x, Tensor(int16([100]), x.scale)], result(x.scale)),
        "minimum": Case("MINIMUM", [x, Tensor(int16([100]), x.scale)], result(x.scale)),
        "pad": Case("PAD", [x, int32([[0, 0], [1, 0], [0, 0], [0, 0]])], result(x.scale, 1, 5, 3, 5)),
        "nearest": Case("RESIZE_NEAREST_NEIGHBOR", [x, int32([5, 2])], result(x.scale, 1, 5, 2, 5)),
        "to_int32": Case("QUANTIZE", [x], zeros(int32, 1, 4, 3, 5, scale=1e-5, zero_point=3)),
    }


def models():
    floats, hybrid, codes = (float32, float32), (int8, float32), (int8, int8)
    clipped, asymmetric = {"cell_clip": 0.7, "proj_clip": 0.3}, {"asymmetric_quantize_inputs": True}
    return {
        "lstm_float": lstm(floats, 3),
        "lstm_long": lstm(floats, 33, "coupled", time_major=True),
        "lstm_everything": lstm(floats, 2, "peephole projection norm", **clipped),
        "lstm_one_step": lstm(floats, 0, "coupled peephole", fused_activation_function="RELU6"),
        "lstm_hybrid": lstm(hybrid, 3, "peephole projection"),
        "lstm_hybrid_asymmetric": lstm(hybrid, 2, **asymmetric),
        "lstm_codes": lstm(codes, 6, cell_clip=10),
        "lstm_fine_cells": lstm(codes, 6, "coupled", cell_bits=15, time_major=True),
        "lstm_coarse_cells": lstm(codes, 6, cell_bits=9),
        "lstm_peephole": lstm(codes, 5, "peephole"),
        "lstm_projection": lstm(codes, 5, "projection", **clipped),
        "lstm_codes_one_step": lstm(codes, 0),
        "svdf_float": svdf(floats),
        "svdf_hybrid": svdf(hybrid, fused_activation_function="NONE", **asymmetric),
        "svdf_codes": svdf(codes),
        "window": window(),
        "running_sum": running_sum(),
        "branch": branch(),
        "loop": loop(),
        "sparse": sparse_weights(),
    } | {f"int16_{name}": Model([case]) for name, case in short_cases().items()}


def recorded(name, runtime):
    """For each output, its values in all runs."""
    with np.load(RECORD) as record:
        prefix = f"{runtime}/{name}/" if f"{runtime}/{name}/0" in record else f"reference/{name}/"
        return [record[key] for key in record if key.startswith(prefix)]


def record(folder):
    """Results that equal the reference's are left out."""
    results = {}
    for name, model in models().items():
        path = model.save(folder / f"{name}.tflite")
        for runtime in RESOLVERS:
            run, runs = interpreter(path, runtime), []
            for inputs in model.steps():
                for details, x in zip(run.get_input_details(), inputs, strict=True):
                    run.set_tensor(details["index"], x)
                run.invoke()
                runs.append([run.get_tensor(details["index"]) for details in run.get_output_details()])
            own = list(map(np.stack, zip(*runs, strict=True)))
            if not all(np.array_equal(x, results.get(f"reference/{name}/{i}")) for i, x in enumerate(own)):
                results |= {f"{runtime}/{name}/{i}": x for i, x in enumerate(own)}
    np.savez_compressed(RECORD, **results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))

"""onnxruntime's own operators, and the files that its optimizer saves."""

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import assert_same, differential, run_nir, run_onnxruntime
from onnx import helper
from random_graph import RandomGraph

from support.contrib_cases import CASES, MICROSOFT, WITHOUT_KERNEL, group_query_attention
from support.small_models import save, tensor


@pytest.mark.parametrize("generate", CASES)
def test_operator(nir, tmp_path, generate, monkeypatch):
    # With AVX-512, onnxruntime would otherwise quantize QMoE's weights a second time, to other values.
    monkeypatch.setenv("ORT_USE_MLAS_Q4_GEMM_MOE", "0")
    differential([13, 21], CASES[generate])(generate)(nir, tmp_path)


def assert_computes(nir, folder, graph, expected):
    for got, wanted in zip(run_nir(nir, graph.model(False), graph.feeds, folder), expected, strict=True):
        assert_same("a result", got, wanted, graph.tolerance)


def as_half(array):
    return array.astype(np.float16) if array.dtype == np.float32 else array


@differential([21], cases=6)
def test_attention_in_float16(g):
    group_query_attention(g)
    g.feeds = {name: as_half(array) for name, array in g.feeds.items()}
    g.constants = {name: as_half(array) for name, array in g.constants.items()}
    g.tolerance = {"rtol": 2e-3, "atol": 2e-3}  # two steps of float16


@pytest.mark.parametrize("generate", WITHOUT_KERNEL)
def test_operator_without_a_cpu_kernel(nir, tmp_path, generate):
    for seed in range(5):
        fused, plain = RandomGraph(seed, [21]), RandomGraph(seed, [21])
        generate(fused, True)
        generate(plain, False)
        assert_computes(nir, tmp_path / str(seed), fused, run_onnxruntime(plain.model(False), plain.feeds))


def test_each_row_of_zero_points_starts_a_byte(nir, tmp_path):
    g = RandomGraph(0, [21])
    data, zero_points = g.constant(np.full([2, 8], 0x55, "uint8")), g.constant([[0xF1], [0xF2]], "uint8")
    operands = [data, g.feed(np.array([1])), g.constant([[1], [3]], "float32"), zero_points]
    g.node("GatherBlockQuantized", *operands, domain=MICROSOFT, block_size=16)
    assert_computes(nir, tmp_path, g, [np.full([1, 16], (5 - 2) * 3, "float32")])


def convolutional_network(g, channels):
    def conv(x, filters, depth, size, **attributes):
        weights = g.constant(g.array([filters, depth, size, size], low=-1, high=1) / (depth * size))
        return g.node("Conv", x, weights, g.constant(g.array([filters])), pads=[size // 2] * 4, **attributes)

    first = g.choice([3, 20])
    x = g.node("Relu", conv(g.input([2, first, 8, 6]), channels, first, 3))
    x = g.node("Add", x, conv(conv(x, channels, 1, 3, group=channels), channels, channels, 1))
    x = g.node(g.choice(["MaxPool", "AveragePool"]), x, kernel_shape=[2, 2], strides=[2, 2])
    modes = g.choice([{"mode": "linear"}, {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}])
    x = conv(g.node("Resize", x, None, g.constant([1, 1, 2, 3], "float32"), **modes), 32, channels, 1)
    x = conv(x, 32, 16, 3, group=2)
    g.node(g.choice(["GlobalMaxPool", "GlobalAveragePool"]), x)
    g.node("Transpose", conv(x, g.choice([5, 32]), 32, 1), perm=[0, 2, 3, 1])


@pytest.mark.parametrize("seed", range(6))
def test_channels_in_blocks(nir, tmp_path, seed):
    g = RandomGraph(seed, [13])
    convolutional_network(g, [32, 20][seed % 2])
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "saved.onnx"), 4
    onnxruntime.InferenceSession(g.model(False).SerializeToString(), options)
    saved = onnx.load(tmp_path / "saved.onnx")
    if all(node.domain != "com.microsoft.nchwc" for node in saved.graph.node):
        pytest.skip("onnxruntime puts no channels in blocks on this processor")
    results = run_nir(nir, saved, g.feeds, tmp_path)
    for got, expected in zip(results, run_onnxruntime(g.model(False), g.feeds), strict=True):
        assert_same("a result", got, expected, g.tolerance)


@pytest.mark.parametrize(("block", "filters", "channels"), [(8, 8, 5), (16, 16, 5), (None, 16, 16)])
def test_padding_shows_the_size_of_a_block(nir, tmp_path, block, filters, channels):
    g = RandomGraph(0, [13])
    x, weights = g.array([1, 1, 2, 3]), g.array([filters, 1, 1, 1])
    y = g.node("Conv", g.feed(x), g.constant(weights), domain="com.microsoft.nchwc")
    g.node("ReorderOutput", y, domain="com.microsoft.nchwc", channels=channels)
    assert_computes(nir, tmp_path, g, [x * weights[:channels, 0]])
    codes = [finding["code"] for finding in nir.json("inspect", tmp_path / "model.onnx")["diagnostics"]]
    assert codes == ([] if block else ["assumed-channel-block"])


@pytest.mark.parametrize("generate", CASES)
def test_operator_is_written_back(nir, tmp_path, generate):
    g = RandomGraph(0, [21])
    generate(g)
    onnx.save(g.model(False), tmp_path / "model.onnx")
    nir("convert", tmp_path / "model.onnx", tmp_path / "copy.onnx")
    copy = onnx.load(tmp_path / "copy.onnx")
    assert [(node.domain, node.op_type) for node in copy.graph.node] == [(n.domain, n.op_type) for n in g.nodes]
    for got, expected in zip(run_onnxruntime(copy, g.feeds), run_onnxruntime(g.model(False), g.feeds), strict=True):
        np.testing.assert_array_equal(got, expected)


def grouped_attention(last=2, **attributes):
    g = RandomGraph(0, [21])
    operands = [g.input([1, 1, 48]), None, None, g.input([1, 1, 2, 16]), g.input([1, 1, 2, 16])]
    operands += [g.feed(np.array([last], "int32")), g.constant(3, "int32")]
    g.node(
        "GroupQueryAttention",
        *operands,
        outputs=3,
        domain=MICROSOFT,
        **{"num_heads": 1, "kv_num_heads": 1} | attributes,
    )
    return g


@pytest.mark.parametrize("last", [-1, 3])
def test_lengths_must_fit_the_cache(nir, tmp_path, last):
    g = grouped_attention(last)
    with pytest.raises(AssertionError, match="seqlens_k must fit the tokens and the cache"):
        run_nir(nir, g.model(False), g.feeds, tmp_path)


@pytest.mark.parametrize(
    ("attributes", "status", "message"),
    [
        ({"num_heads": 5}, "invalid", "does not divide into 7 heads"),
        ({"kv_num_heads": 0}, "invalid", "kv_num_heads must be from 1"),
        ({"k_quant_type": "PER_TENSOR"}, "unsupported", "a quantized cache"),
        ({"novelty": 1}, "unsupported", "novelty"),
    ],
)
def test_a_fault_is_invalid_and_a_new_feature_unsupported(nir, tmp_path, attributes, status, message):
    onnx.save(grouped_attention(**attributes).model(False), tmp_path / "model.onnx")
    said = nir("check", tmp_path / "model.onnx", status=None).stdout
    assert status in said and message in said


def test_a_decoder_has_shapes_costs_and_packed_parameters(nir, tmp_path):
    g = RandomGraph(0, [21])
    weights = [g.constant(g.array([48, 1, 16], "uint8")), g.constant(g.array([48]))]
    qkv = g.node("MatMulNBits", "x", *weights, domain=MICROSOFT, K=32, N=48, block_size=32)
    total = g.node("Cast", g.node("Shape", "mask", start=1), to=onnx.TensorProto.INT32)
    operands = [qkv, None, None, "keys", "values", "lengths", total]
    g.node("GroupQueryAttention", *operands, outputs=3, domain=MICROSOFT, num_heads=1, kv_num_heads=1)
    model = g.model(False)
    shapes = {"x": [1, "S", 32], "mask": [1, "T"], "keys": [1, 1, "P", 16], "values": [1, 1, "P", 16]}
    model.graph.input.extend(helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items())
    model.graph.input.append(helper.make_tensor_value_info("lengths", onnx.TensorProto.INT32, [1]))
    onnx.save(model, tmp_path / "model.onnx")
    report = nir.json("inspect", tmp_path / "model.onnx", "--layers")
    assert [output["shape"] for output in report["outputs"]] == [[1, "S", 16]] + [[1, 1, "max(P, T)", 16]] * 2
    assert report["parameters"] == sum(layer["parameters"] for layer in report["layers"]) == 32 * 48 + 48
    work = [eval(str(layer["multiply_adds"]), {"S": 3, "P": 4, "T": 7}) for layer in report["layers"]]
    assert sum(work) == 3 * 32 * 48 + 2 * 3 * 7 * 16


@pytest.mark.parametrize(
    ("shapes", "k", "message"),
    [
        ([[3, 2], [2, 6, 4], [2, 4, 5]], 1, "2 experts need 5 by 4 weights each"),
        ([[2, 2], [2, 5, 4], [2, 4, 5]], 1, "router_probs must have the dimensions [3,2]"),
        ([[3, 2], [2, 5, 4], [2, 4, 5]], 3, "k must be from 1 to the 2 experts"),
    ],
)
def test_experts_must_fit(nir, tmp_path, shapes, k, message):
    g = RandomGraph(0, [21])
    logits, first, second = map(g.input, shapes)
    g.node("MoE", g.input([3, 4]), logits, first, None, second, domain=MICROSOFT, k=k)
    onnx.save(g.model(False), tmp_path / "model.onnx")
    assert message in nir("check", tmp_path / "model.onnx", status=1).stdout


@pytest.mark.parametrize("name", ["GroupQueryAttention", "MultiHeadAttention"])
def test_bounds_go_through_causal_attention(nir, tmp_path, name):
    g = RandomGraph(0, [21])
    x = g.input([1, 3, 8], low=0, high=0.1)
    if name == "MultiHeadAttention":
        g.node(name, x, x, x, domain=MICROSOFT, num_heads=1, unidirectional=1)
    else:
        sizes = [g.constant([2], "int32"), g.constant(3, "int32")]
        g.node(name, x, x, x, None, None, *sizes, outputs=3, domain=MICROSOFT, num_heads=1, kv_num_heads=1)
    model = g.model(False)
    del model.graph.output[1:]
    onnx.save(model, tmp_path / "model.onnx")
    outputs = nir.json("bounds", tmp_path / "model.onnx", "--range", "0:0.1")["outputs"]
    lower, upper = (np.array([output[end] for output in outputs], float) for end in ("lower", "upper"))
    y = run_onnxruntime(model, g.feeds)[0].ravel()
    assert np.all((lower <= y) & (y <= upper) & (upper - lower < 0.2))


def test_heads_must_divide_the_width_whatever_the_batch(nir, tmp_path):
    node = helper.make_node("MultiHeadAttention", ["x", "x", "x"], ["y"], domain=MICROSOFT, num_heads=3)
    path = save(tmp_path / "model.onnx", [node], [tensor("x", ["B", "S", 8])], ["y"], {"": 21, MICROSOFT: 1})
    assert "a width of 8 cannot be split into 3 heads" in nir("check", path, status=1).stdout

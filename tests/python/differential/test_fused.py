"""The operators that onnxruntime's optimizer fuses are bounded and converted through their expansions."""

import numpy as np
import onnx
import pytest
from harness import run_onnxruntime
from random_graph import RandomGraph

MICROSOFT = "com.microsoft"
RADIUS = 1e-3


def weights(g, *shape):
    return g.constant(g.array(list(shape), "float32", -1, 1))


def convolution(activation, parameters, with_bias, with_addend):
    def make(g):
        attributes = {"activation": activation, "activation_params": parameters, "pads": [1, 0, 1, 0], "group": 2}
        operands = [weights(g, 4) if with_bias else None, weights(g, 1, 4, 4, 2) if with_addend else None]
        x = g.input([1, 2, 4, 4], low=-1, high=1)
        g.node("FusedConv", x, weights(g, 4, 1, 3, 3), *operands, domain=MICROSOFT, **attributes)

    return make


def gemm(activation, **parameters):
    def make(g):
        attributes = {f"activation_{name}": value for name, value in parameters.items()}
        operands = g.input([3, 2], low=-1, high=1), weights(g, 4, 3), weights(g, 4)
        g.node(
            "FusedGemm", *operands, domain=MICROSOFT, activation=activation, transA=1, transB=1, alpha=2.0, **attributes
        )

    return make


def matmul(g):
    operands = g.input([4, 2, 3], low=-1, high=1), weights(g, 5, 2, 4)
    g.node("FusedMatMul", *operands, domain=MICROSOFT, alpha=0.3, transA=1, transB=1, transBatchA=1, transBatchB=1)


def normalization(g):
    operands = g.input([1, 2, 4], low=-1, high=1), weights(g, 1, 2, 4), weights(g, 4), None, weights(g, 4)
    g.node("SkipLayerNormalization", *operands, domain=MICROSOFT, epsilon=0.01)


CASES = {
    "conv_relu": convolution("Relu", None, with_bias=True, with_addend=True),
    "conv_clip": convolution("Clip", [-0.5, 0.25], with_bias=False, with_addend=True),
    "conv_hard_sigmoid": convolution("HardSigmoid", [0.7, 0.3], with_bias=True, with_addend=False),
    "gemm_tanh": gemm("Tanh"),
    "gemm_leaky_relu": gemm("LeakyRelu", alpha=0.3),
    "gemm_selu": gemm("Selu", alpha=0.5, gamma=2.0),
    "gemm_scaled_tanh": gemm("ScaledTanh", alpha=0.5, beta=2.0),
    "matmul": matmul,
    "normalization": normalization,
}


@pytest.fixture(params=CASES)
def case(request, tmp_path):
    """The files of a model and a point, and onnxruntime's output there."""
    g = RandomGraph(0, [21])
    CASES[request.param](g)
    model = g.model(False)
    onnx.save(model, tmp_path / "model.onnx")
    (point,) = g.feeds.values()
    np.save(tmp_path / "point.npy", point)
    return tmp_path / "model.onnx", tmp_path / "point.npy", run_onnxruntime(model, g.feeds)[0]


def test_bounds_closely_enclose_onnxruntime(nir, case):
    model, point, y = case
    outputs = nir.json("bounds", model, "--around", point, "--radius", RADIUS)["outputs"]
    lower, upper = (np.array([output[end] for output in outputs], float).ravel() for end in ("lower", "upper"))
    assert np.all((lower - 1e-6 <= y.ravel()) & (y.ravel() <= upper + 1e-6) & (upper - lower < 50 * RADIUS))


def test_tflite_gives_what_onnxruntime_does(nir, case, tmp_path):
    model, point, y = case
    nir("convert", model, tmp_path / "model.tflite")
    given = f"{onnx.load(model).graph.input[0].name}={point}"
    nir("run", tmp_path / "model.tflite", "--input", given, "--outputs", tmp_path / "out", "--format", "npy")
    np.testing.assert_allclose(np.load(tmp_path / "out/output_0.npy"), y, atol=1e-5)

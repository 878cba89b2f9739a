"""Compares nir with onnxruntime on seeded random graphs.

    @differential(opsets=range(7, 23), cases=20)
    def test_softmax(g):
        shape = g.shape(min_rank=1)
        g.node("Softmax", g.input(shape), axis=g.axis(len(shape)))

Where onnxruntime lacks a kernel, ONNX's reference implementation stands in. NIR_DIFFERENTIAL_ROUNDS=10 draws ten times
as many graphs. A failure names the folder that holds the model and its inputs.
"""

import os
import warnings

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from random_graph import RandomGraph

ROUNDS = int(os.environ.get("NIR_DIFFERENTIAL_ROUNDS", "1"))


def run_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def run_oracle(model, graph):
    try:
        if graph.trust_onnxruntime:
            return run_onnxruntime(model, graph.feeds)
    except NoKernel:
        pass
    with warnings.catch_warnings(action="ignore"):
        return ReferenceEvaluator(model).run(None, graph.feeds)


def run_nir(nir, model, feeds, folder):
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    for position, (name, array) in enumerate(feeds.items()):
        onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"input_{position}.pb")
    nir("run", folder / "model.onnx", "--inputs", folder, "--outputs", folder)
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"output_{i}.pb")) for i in range(len(model.graph.output))]


def assert_same(name, got, expected, tolerance):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), name
    if got.dtype.kind == "f":
        np.testing.assert_allclose(got, expected, err_msg=name, **tolerance)
    else:
        np.testing.assert_array_equal(got, expected, err_msg=name)


def assert_claims_hold(claimed, actual, symbols):
    """What nir infers before a run may be incomplete, but never wrong."""
    if claimed["shape"] is None:
        return
    message = f"{claimed} is {actual.shape} for {symbols}"
    assert len(claimed["shape"]) == actual.ndim, message
    for dim, size in zip(claimed["shape"], actual.shape, strict=True):
        assert dim is None or eval(str(dim).replace("/", "//"), dict(symbols)) == size, message


def compare(nir, graph, folder, symbolic):
    model = graph.model(symbolic)
    try:
        results = run_nir(nir, model, graph.feeds, folder)
        for output, got, expected in zip(model.graph.output, results, run_oracle(model, graph), strict=True):
            assert_same(output.name, got, np.asarray(expected), graph.tolerance)
        if symbolic:
            for claimed, got in zip(nir.json("inspect", folder / "model.onnx")["outputs"], results, strict=True):
                assert_claims_hold(claimed, got, graph.symbols)
    except Exception as error:
        error.add_note(f"in {folder}, with {graph.symbols}:\n{onnx.printer.to_text(model)[:2000]}")
        raise


def differential(opsets, cases):
    """Turns a function that adds nodes to a RandomGraph into a test."""

    def make_test(generate):
        def test(nir, tmp_path):
            for case in range(cases * ROUNDS):
                graph = RandomGraph(f"{generate.__name__} {case}", opsets)
                generate(graph)
                compare(nir, graph, tmp_path / str(case), symbolic=case % 3 == 2)

        return test

    return make_test

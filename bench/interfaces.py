"""Times each command, and its Python and C++ forms, on a small and a large input, beside a peer where there is one.

Each time is the best of three, from reading the files on. That of a command is of its whole process, while the others
leave out starting and importing. Build `nir_python` and `bench_interfaces` first.
"""

import argparse
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import onnx
import onnxruntime
from networks import Form, Network, resnet50
from onnx import numpy_helper

import nir_onnx


class Files(NamedTuple):
    model: Path
    other: Path  # the same with slightly different weights
    query: Path
    output: Path


class Feature(NamedTuple):
    command: Callable[[Files], list[str | Path]]
    python: Callable[[Files], object]
    peer: Callable[[Files], object] | None = None
    proves: bool = False


def zeros_for(model: nir_onnx.Model) -> list[np.ndarray]:
    return [np.zeros(cast("tuple[int, ...]", value.shape), np.float32) for value in model.graph.inputs.values()]


def run_in_nir(files: Files) -> object:
    model = nir_onnx.load(files.model)
    return nir_onnx.run(model, *zeros_for(model))


def run_in_onnxruntime(files: Files) -> object:
    session = onnxruntime.InferenceSession(files.model)
    return session.run(None, {x.name: np.zeros(x.shape, np.float32) for x in session.get_inputs()})


def simplify_in_onnxruntime(files: Files) -> object:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(files.output)
    return onnxruntime.InferenceSession(files.model, options)


FEATURES = {
    "inspect": Feature(
        lambda f: ["inspect", f.model],
        lambda f: nir_onnx.inspect(f.model),
        lambda f: onnx.shape_inference.infer_shapes(onnx.load(f.model)),
    ),
    "run": Feature(lambda f: ["run", f.model, "--random=1"], run_in_nir, run_in_onnxruntime),
    "check": Feature(
        lambda f: ["check", f.model],
        lambda f: nir_onnx.check(f.model),
        lambda f: onnx.checker.check_model(f.model, full_check=True),
    ),
    "convert": Feature(
        lambda f: ["convert", f.model, f.output],
        lambda f: nir_onnx.save(f.model, f.output),
        lambda f: onnx.save(onnx.load(f.model), f.output),
    ),
    "simplify": Feature(
        lambda f: ["convert", f.model, f.output, "--simplify"],
        lambda f: nir_onnx.save(nir_onnx.simplify(f.model), f.output),
        simplify_in_onnxruntime,
    ),
    "diff": Feature(lambda f: ["diff", f.model, f.other], lambda f: nir_onnx.diff(f.model, f.other)),
    "verify": Feature(lambda f: ["verify", f.model, f.query], lambda f: nir_onnx.verify(f.model, f.query), proves=True),
    "bounds": Feature(lambda f: ["bounds", f.model, f.query], lambda f: nir_onnx.bounds(f.model, f.query), proves=True),
    "compare": Feature(
        lambda f: ["compare", f.model, f.other, f.query, "--at-most=1"],
        lambda f: nir_onnx.compare(f.model, f.other, f.query, at_most=1),
        proves=True,
    ),
}


def perceptron() -> onnx.ModelProto:
    net = Network()
    return net.model([1, 8], net.dense(net("Relu", net.dense(net("Relu", net.dense("x", 8, 32)), 32, 32)), 32, 4))


def convolutions() -> onnx.ModelProto:
    net, x = Network(), "x"
    for channels, filters, stride in ((3, 16, 1), (16, 32, 2), (32, 32, 1), (32, 64, 2)):
        x = net("Relu", net.conv(x, channels, filters, 3, stride))
    return net.model([1, 3, 32, 32], net.dense(net("Relu", net.dense(net("Flatten", x), 4096, 128)), 128, 10))


def write_files(model: onnx.ModelProto, folder: Path, *, with_query: bool) -> Files:
    """The query asks whether the first output can rise by a tenth near a point."""
    files = Files(*(folder / name for name in ("model.onnx", "other.onnx", "query.vnnlib", "output.onnx")))
    model = onnx.shape_inference.infer_shapes(model)
    onnx.save(model, files.model)
    for weights in model.graph.initializer:
        weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights) * np.float32(1.00001), weights.name))
    onnx.save(model, files.other)
    if with_query:
        loaded = nir_onnx.load(files.model)
        point = np.random.default_rng(0).random(zeros_for(loaded)[0].shape, np.float32)
        (outputs,) = nir_onnx.run(loaded, point).values()
        names = [f"X_{i}" for i in range(point.size)] + [f"Y_{i}" for i in range(outputs.size)]
        lines = [f"(declare-const {name} Real)" for name in names]
        lines += [f"(assert (and (>= X_{i} {x:.6f}) (<= X_{i} {x + 2e-4:.6f})))" for i, x in enumerate(point.flat)]
        files.query.write_text("\n".join([*lines, f"(assert (>= Y_0 {outputs.flat[0] + 0.1:.6f}))"]))
    return files


def best_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def run_command(command: list[str | Path], output: Path) -> None:
    output.unlink(missing_ok=True)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise RuntimeError(done.stderr)


def milliseconds(name: str, files: Files, programs: Path) -> list[str]:
    feature = FEATURES[name]
    seconds = [
        best_seconds(partial(run_command, [programs / "nir", *feature.command(files)], files.output)),
        best_seconds(partial(feature.python, files)),
        float(subprocess.check_output([programs / "bench_interfaces", name, *files])),
        best_seconds(partial(feature.peer, files)) if feature.peer else None,
    ]
    return ["" if each is None else f"{1000 * each:.1f}" for each in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)
    inputs = {
        "perceptron": (perceptron, (False, True)),
        "ResNet-50": (lambda: resnet50(Form.FLOAT), (False,)),
        "convolutions": (convolutions, (True,)),
    }
    print("| Work | Input | Command | Python | C++ | Peer |\n|---|---|---|---|---|---|")
    for size, (make, kinds) in inputs.items():
        with tempfile.TemporaryDirectory() as scratch:
            files = write_files(make(), Path(scratch), with_query=True in kinds)
            for name in (name for name, feature in FEATURES.items() if feature.proves in kinds):
                print(f"| {name} | {size} |", " | ".join(milliseconds(name, files, arguments.bin)), "|", flush=True)


if __name__ == "__main__":
    main()

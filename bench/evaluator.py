"""Times `nir run` beside onnxruntime, with all of its optimisations, on single layers and on whole networks.

Then it measures the peak memory of evaluating ResNet-50, and exits with 1 if that misses its goal.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from networks import Form, bert_layers, conv_layer, dense_layer, mobilenet_v2, resnet50

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
MODELS: dict[str, Callable[[], onnx.ModelProto]] = {
    "MatMul 128x768x1024": lambda: dense_layer(Form.FLOAT),
    "MatMul, dynamic int8": lambda: dense_layer(Form.DYNAMIC),
    "Conv 1x1": lambda: conv_layer(1, group=1),
    "Conv 3x3": lambda: conv_layer(3, group=1),
    "Conv 3x3, depthwise": lambda: conv_layer(3, group=128),
    "BERT, three layers": lambda: bert_layers(Form.FLOAT),
    "BERT, dynamic int8": lambda: bert_layers(Form.DYNAMIC),
    "ResNet-50": lambda: resnet50(Form.FLOAT),
    "ResNet-50, QLinear int8": lambda: resnet50(Form.QLINEAR),
    "ResNet-50, QDQ int8": lambda: resnet50(Form.QDQ),
    "MobileNetV2": lambda: mobilenet_v2(Form.FLOAT),
    "MobileNetV2, QLinear int8": lambda: mobilenet_v2(Form.QLINEAR),
    "MobileNetV2, QDQ int8": lambda: mobilenet_v2(Form.QDQ),
    "SqueezeNet": lambda: onnx.load(LIGHT / "light_squeezenet.onnx"),
    "DenseNet-121": lambda: onnx.load(LIGHT / "light_densenet121.onnx"),
}
# A process starts with its parent's peak, so a small one stands between.
PEAK_OF_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peer_milliseconds(model: Path, threads: int, repeat: int) -> float:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, threads
    session = onnxruntime.InferenceSession(model, options)
    feeds = {x.name: np.random.default_rng(0).random(x.shape, np.float32) for x in session.get_inputs()}
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nir", default="build/bin/nir")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="both take so many turns, and the best of each counts")
    parser.add_argument("--as-written", action="store_true", help="let nir run the QDQ models in float, its default")
    arguments = parser.parse_args()
    run = [
        arguments.nir,
        "run",
        "--random=1",
        f"--threads={arguments.threads}",
        f"--repeat={arguments.repeat}",
        "--json",
    ]

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.onnx")
        ratios = []
        for name, make in MODELS.items():
            onnx.save(make(), path)
            # As it is written, a QDQ model computes in floats. onnxruntime fuses it into integer kernels.
            runtime = ["--runtime=onnxruntime"] if "QDQ" in name and not arguments.as_written else []
            own = peer = math.inf
            for _ in range(arguments.rounds):
                own = min(own, json.loads(subprocess.check_output([*run, *runtime, path]))["median_ms"])
                peer = min(peer, peer_milliseconds(path, arguments.threads, arguments.repeat))
            ratios.append(own / peer)
            print(f"{name:28} nir {own:7.2f} ms   onnxruntime {peer:7.2f} ms   {ratios[-1]:5.2f}")
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, at worst {max(ratios):.2f}")

        onnx.save(resnet50(Form.FLOAT), path)
        goal = 2 * path.stat().st_size / 1e6 + 100
        peaks = []
        for name, model in (("in the file", path), ("made by ConstantOfShape", LIGHT / "light_resnet50.onnx")):
            peaks.append(
                int(subprocess.check_output([sys.executable, "-c", PEAK_OF_COMMAND, *run, model])) * 1024 / 1e6
            )
            print(f"ResNet-50, weights {name}: peaks at {peaks[-1]:.0f} MB (goal: below {goal:.0f})")
    sys.exit(max(peaks) >= goal)


if __name__ == "__main__":
    main()

"""Makes a 4-bit decoder in the layout of onnxruntime-genai, and times inspecting it and giving a token.

With the default sizes it has 1.2 billion parameters. Exits with 1 if a goal is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
import onnxruntime
from evaluator import PEAK_OF_COMMAND
from onnx import TensorProto, helper, numpy_helper

HIDDEN, INNER, HEADS, GROUPS, HEAD_SIZE, VOCABULARY, BLOCK, POSITIONS = 2048, 8192, 32, 8, 64, 65536, 32, 2048
MICROSOFT = "com.microsoft"


class Decoder:
    """Writes each weight to the external file as it is made."""

    def __init__(self, store: BinaryIO, accuracy_level: int) -> None:
        self.store, self.accuracy_level = store, accuracy_level
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def weight(self, array: np.ndarray) -> str:
        tensor = TensorProto(name=f"w{len(self.weights)}", dims=array.shape, data_location=TensorProto.EXTERNAL)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        for key, value in {"location": "weights", "offset": self.store.tell(), "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        self.store.write(array.tobytes())
        self.weights.append(tensor)
        return tensor.name

    def node(self, op: str, *operands: str, results: list[str] | None = None, **attributes: Any) -> str:
        results = results or [f"v{len(self.nodes)}"]
        self.nodes.append(helper.make_node(op, operands, results, **attributes))
        return results[0]

    def packed(self, rows: int, depth: int, *shape: int) -> tuple[str, str]:
        codes = self.random.bit_generator.random_raw(rows * depth // 16).view(np.uint8).reshape(rows, *shape)
        scales = (self.random.random((rows, depth // BLOCK), np.float32) - 0.5) / np.float32(2 * depth**0.5)
        return self.weight(codes), self.weight(scales)

    def linear(self, x: str, depth: int, width: int, results: list[str] | None = None) -> str:
        weights = self.packed(width, depth, depth // BLOCK, BLOCK // 2)
        attributes = {"K": depth, "N": width, "block_size": BLOCK, "accuracy_level": self.accuracy_level}
        return self.node("MatMulNBits", x, *weights, results=results, domain=MICROSOFT, **attributes)

    def normalize(self, x: str, skip: str) -> tuple[str, str]:
        results = [f"norm{len(self.nodes)}", "", "", f"sum{len(self.nodes)}"]
        gamma = self.weight(np.ones(HIDDEN, np.float32))
        self.node("SkipSimplifiedLayerNormalization", x, skip, gamma, results=results, domain=MICROSOFT, epsilon=1e-5)
        return results[0], results[3]

    def model(self, layers: int) -> onnx.ModelProto:
        one = self.node("Constant", value_ints=[1])
        lengths = self.node("Sub", self.node("ReduceSum", "attention_mask", one), one)
        total = self.node("Gather", self.node("Shape", "attention_mask"), self.node("Constant", value_int=1))
        shared = [self.node("Cast", size, to=TensorProto.INT32) for size in (lengths, total)]
        angles = np.outer(np.arange(POSITIONS), 1e4 ** -np.linspace(0, 1, HEAD_SIZE // 2)).astype(np.float32)
        shared += [self.weight(np.cos(angles)), self.weight(np.sin(angles))]
        table, scales = self.packed(VOCABULARY, HIDDEN, HIDDEN // 2)
        skip = self.node("GatherBlockQuantized", table, "input_ids", scales, domain=MICROSOFT, block_size=BLOCK)
        x = self.node("SimplifiedLayerNormalization", skip, self.weight(np.ones(HIDDEN, np.float32)))
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])
            for name, length in (("input_ids", "tokens"), ("attention_mask", "total"))
        ]
        outputs = ["logits"]
        for layer in range(layers):
            past, present = ([f"{when}.{layer}.{what}" for what in ("key", "value")] for when in ("past", "present"))
            shape: list[str | int] = ["batch", GROUPS, "past", HEAD_SIZE]
            inputs += [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in past]
            outputs += present
            operands = [self.linear(x, HIDDEN, (HEADS + 2 * GROUPS) * HEAD_SIZE), "", "", *past, *shared]
            attributes = {"num_heads": HEADS, "kv_num_heads": GROUPS, "do_rotary": 1, "domain": MICROSOFT}
            x = self.node("GroupQueryAttention", *operands, results=[f"heads{layer}", *present], **attributes)
            x, skip = self.normalize(self.linear(x, HEADS * HEAD_SIZE, HIDDEN), skip)
            gate = self.linear(x, HIDDEN, INNER)
            x = self.node("Mul", self.node("Mul", gate, self.node("Sigmoid", gate)), self.linear(x, HIDDEN, INNER))
            x, skip = self.normalize(self.linear(x, INNER, HIDDEN), skip)
        self.linear(x, HIDDEN, VOCABULARY, ["logits"])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "decoder", inputs, results, self.weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def write_step(folder: Path, model: onnx.ModelProto, past: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(1)
    feeds: dict[str, np.ndarray] = {"input_ids": np.array([[7]]), "attention_mask": np.ones((1, past + 1), np.int64)}
    for value in model.graph.input[2:]:
        feeds[value.name] = random.standard_normal((1, GROUPS, past, HEAD_SIZE), np.float32)
    for position, (name, array) in enumerate(feeds.items()):
        onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"input_{position}.pb")
    return feeds


def run_peer(model: Path, feeds: dict[str, np.ndarray], threads: int, repeat: int) -> tuple[float, np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, threads
    session = onnxruntime.InferenceSession(model, options)
    times = []
    for _ in range(repeat + 1):
        start = time.perf_counter()
        logits = session.run(None, feeds)[0]
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:]), logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nir", default="build/bin/nir")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=10)
    parser.add_argument("--layers", type=int, default=16)
    parser.add_argument("--past", type=int, default=128, help="tokens in the cache")
    parser.add_argument("--accuracy-level", type=int, default=0, help="4 lets onnxruntime round activations to int8")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the model and its inputs")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        path, results = folder / "model.onnx", Path(scratch, "results")
        with (folder / "weights").open("wb") as store:
            model = Decoder(store, arguments.accuracy_level).model(arguments.layers)
        onnx.save(model, path)
        feeds = write_step(folder, model, arguments.past)

        start = time.perf_counter()
        report = json.loads(subprocess.check_output([arguments.nir, "inspect", path, "--json"]))
        seconds = time.perf_counter() - start
        run = [arguments.nir, "run", path, "--inputs", folder, f"--threads={arguments.threads}"]
        own = json.loads(subprocess.check_output([*run, f"--repeat={arguments.repeat}", "--json"]))["median_ms"]
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK_OF_COMMAND, *run, "--outputs", results])) * 1024
        peer, logits = run_peer(path, feeds, arguments.threads, arguments.repeat)
        difference = np.abs(numpy_helper.to_array(onnx.load_tensor(results / "output_0.pb")) - logits).max()
        stored = (folder / "weights").stat().st_size

    print(f"{report['parameters']:,} parameters in {stored / 1e6:.0f} MB, inspected in {seconds:.3f} s")
    print(f"a token: nir {own:.1f} ms   onnxruntime {peer:.1f} ms   {own / peer:.2f}")
    print(f"nir peaks at {peak / 1e6:.0f} MB; the logits differ by at most {difference:.1e}")
    sys.exit(seconds > 0.2 or own > 1.5 * peer)


if __name__ == "__main__":
    main()

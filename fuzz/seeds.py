"""seeds.py FOLDER: writes the fuzzers' first inputs into a folder of FOLDER for each.

They are the project's own models, queries and arrays, a few made here, the small cases of ONNX's operator suite, and
the tests' cases of the operators of onnxruntime, ai.onnx.ml, QONNX, TFLite and TOSA.
"""

import importlib
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parent.parent
LARGEST_SEED = 8192

QUERIES = {
    "boxes": """(declare-const X_0 Real) (declare-fun X_1 () Real) (declare-const Y_0 Real) ; a comment
        (assert (or (and (>= X_0 -1) (< X_0 2.5e-01)) (and (= X_0 (/ 1 3)) (not (> Y_0 (- 3))))))
        (assert (<= 0 X_1 1)) (assert (<= (+ (* -2.0 X_0) X_1) (- Y_0 1e400)))""",
    "tensors": """(vnnlib-version <2.0>)
        (declare-network f (declare-input a real [1,2]) (declare-input b real []) (declare-output p real [2]))
        (assert (and (>= a[0,0] -1.0) (<= a[0,0] 1.0) (== a[0,1] 0.5) (> b 0.0) (<= b a[0,0])))
        (assert (or (!= p[0] p[1]) (< (- p[0] (* 2.0 b)) -0.1)))""",
}


def with_operands_stored(case: Path) -> onnx.ModelProto:
    """Stores all operands but the first in the model, where mutations reach shapes, axes and indices."""
    model = onnx.load(case / "model.onnx")
    for position, value in list(enumerate(model.graph.input))[1:]:
        stored = case / f"test_data_set_0/input_{position}.pb"
        if value.type.HasField("tensor_type") and stored.exists():
            tensor = onnx.load_tensor(stored)
            tensor.name = value.name
            model.graph.initializer.append(tensor)
            model.graph.input.remove(value)
    for output in model.graph.output:
        output.ClearField("type")  # or nearly every mutation would end as a contradiction of it
    return model


def write_models(folder: Path) -> None:
    for path in sorted(Path(onnx.__file__).parent.glob("backend/test/data/*/*/model.onnx")):
        model = with_operands_stored(path.parent)
        if model.ByteSize() <= LARGEST_SEED and "expanded" not in path.parent.name:
            onnx.save(model, folder / f"{path.parent.name}.onnx")


def write_contrib_cases(folder: Path) -> None:
    sys.path += [str(ROOT / "tests/python"), str(ROOT / "tests/python/differential")]
    for generate in importlib.import_module("support.contrib_cases").SEEDS:
        for seed in range(4):
            graph = importlib.import_module("random_graph").RandomGraph(seed, [21])
            generate(graph)
            # Lengths and indices are stored, since random ones would seldom fit.
            for name in [name for name, array in graph.feeds.items() if array.dtype.kind == "i"]:
                graph.constants[name] = graph.feeds.pop(name)
            if (model := graph.model(False)).ByteSize() <= LARGEST_SEED:
                onnx.save(model, folder / f"{generate.__name__}_{seed}.onnx")


def write_classical_models(folder: Path) -> None:
    sys.path += [str(ROOT / "tests/python"), str(ROOT / "tests/python/differential")]
    classical = importlib.import_module("support.classical")
    for generate in [*classical.RUN_BY_ONNXRUNTIME, classical.quantizers]:
        for seed in range(6):
            graph = importlib.import_module("random_graph").RandomGraph(seed, [17])
            generate(graph)
            onnx.save(graph.model(symbolic=False), folder / f"{generate.__name__}_{seed}.onnx")


def write_texts(folder: Path, models: Path) -> None:
    folder.mkdir(exist_ok=True)
    for path in models.glob("*.onnx"):
        (folder / f"{path.stem}.onnxtxt").write_text(onnx.printer.to_text(onnx.load(path)))


def write_arrays(folder: Path) -> None:
    for number, dtype in enumerate(["?", "i1", ">u2", "<i8", "<f2", ">f4", "<f8", ">c8", "S3", "<U2", ">U1"]):
        array = np.arange(12).reshape(2, 3, 2).astype(dtype, order="F" if number % 2 else "C")
        with (folder / f"{number}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(number % 3 + 1, 0))


def write_operator_cases(folder: Path, kind: str) -> None:
    sys.path.append(str(ROOT / "tests/python"))
    files = importlib.import_module("support.flat_files")
    groups = importlib.import_module(f"support.{kind}_cases").GROUPS
    folder.mkdir(exist_ok=True)
    for group, cases in groups.items():
        for number, case in enumerate(cases):
            files.save_cases(folder / f"{group}_{number}.{kind}", [case])


def write_streams(folder: Path) -> None:
    """TFLite models with state, subgraphs, sparse weights and int16."""
    for name, model in importlib.import_module("support.tflite_streams").models().items():
        model.save(folder / f"{name}.tflite")


def main(folder: Path) -> None:
    for reader, pattern in {"model": "*.onnx", "query": "*.vnnlib", "npy": "*.npy"}.items():
        (folder / reader).mkdir(parents=True, exist_ok=True)
        for path in ROOT.glob(f"models/{pattern}"):
            shutil.copy(path, folder / reader)
    write_models(folder / "model")
    write_contrib_cases(folder / "model")
    write_classical_models(folder / "model")
    write_texts(folder / "text", folder / "model")
    write_arrays(folder / "npy")
    for kind in ("tflite", "tosa"):
        write_operator_cases(folder / kind, kind)
    write_streams(folder / "tflite")
    for name, text in QUERIES.items():
        (folder / "query" / f"{name}.vnnlib").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Has MLIR's own tools verify what nir writes, and lower and run it."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

OPT = shutil.which("mlir-opt-22")
needs_mlir = pytest.mark.skipif(OPT is None, reason="there is no mlir-opt-22")

ELEMENTS = {"f16": np.float16, "f32": np.float32, "i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32}
ELEMENTS |= {"i64": np.int64}
LOWERING = """builtin.module(
    func.func(tosa-optional-decompositions, tosa-to-scf, tosa-to-linalg-named, tosa-to-linalg, tosa-to-tensor,
              tosa-to-arith{include-apply-rescale=true}, canonicalize, convert-elementwise-to-linalg),
    one-shot-bufferize{bufferize-function-boundaries}, convert-linalg-to-loops, expand-strided-metadata, lower-affine,
    convert-scf-to-cf, arith-expand, convert-vector-to-llvm, convert-math-to-llvm, convert-math-to-libm,
    convert-to-llvm, reconcile-unrealized-casts)"""


def call(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def verify(path):
    call(OPT, path, "-o", "/dev/null")


def dense(value):
    return str(value.tolist()).lower() if value.dtype == bool else f'"0x{value.tobytes().hex()}"'


def printing(name, tensor_type):
    """Lines that print each element's bits as an integer."""
    *sizes, element = tensor_type[len("tensor<") : -1].split("x")
    lines = [f"scf.for {name}_{axis} = %c0 to %c{size} step %c1 {{" for axis, size in enumerate(sizes)]
    index = ", ".join(f"{name}_{axis}" for axis in range(len(sizes)))
    lines.append(f"{name}_e = tensor.extract {name}[{index}] : {tensor_type}")
    lines.append(f"{name}_b = arith.bitcast {name}_e : {element} to i{element[1:]}")
    return [*lines, f"vector.print {name}_b : i{element[1:]}", "}" * len(sizes)]


def run(path, inputs):
    """The results of `main`, whose sizes must all be known."""
    module = path.read_text()
    header = next(line for line in module.splitlines() if "func.func" in line)
    takes, gives = (re.findall(r"tensor<\w+>", side) for side in header.split(" -> "))
    sizes = {0, 1} | {int(size) for kind in gives for size in re.findall(r"(\d+)x", kind)}
    arguments, results = [f"%a{i}" for i in range(len(takes))], [f"%r{i}" for i in range(len(gives))]
    lines = [f"%c{size} = arith.constant {size} : index" for size in sizes]
    lines += [f"{a} = arith.constant dense<{dense(x)}> : {t}" for a, x, t in zip(arguments, inputs, takes, strict=True)]
    lines.append(
        f"{', '.join(results)} = call @main({', '.join(arguments)}) : ({', '.join(takes)}) -> ({', '.join(gives)})"
    )
    for name, kind in zip(results, gives, strict=True):
        lines += printing(name, kind)
    program = module.rstrip().removesuffix("}") + "\n".join(["func.func @show() {", *lines, "return }}"])
    lowered = call(OPT, f"--pass-pipeline={LOWERING}", text=program)
    tools = Path(OPT).resolve().parent
    (library,) = tools.parent.glob("lib/libmlir_c_runner_utils.so.*")
    printed = call(
        tools / "mlir-runner", "-e=show", "--entry-point-result=void", f"--shared-libs={library}", text=lowered
    )
    numbers, arrays = np.array(printed.split(), np.int64), []
    for kind in gives:
        *shape, element = kind[len("tensor<") : -1].split("x")
        dtype, shape = np.dtype(ELEMENTS[element]), [int(size) for size in shape]
        bits, numbers = np.split(numbers, [int(np.prod(shape))])
        arrays.append(bits.astype(f"i{dtype.itemsize}").view(dtype).reshape(shape))
    return arrays

"""The models of scale.py. Protobuf merges messages that follow each other, so they are written piece by piece."""

import os
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import TensorProto

HEADER = onnx.ModelProto(ir_version=10, opset_import=[onnx.OperatorSetIdProto(version=21)]).SerializeToString()
ROWS = 32
DIGITS = 7


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def opening(field: int, start: bytes, rest: int) -> bytes:
    """The beginning of a field that holds `start` and then `rest` more bytes."""
    return varint(field << 3 | 2) + varint(len(start) + rest) + start


def parsed(graph: str) -> bytes:
    return bytes(onnx.parser.parse_graph(f"g {graph}").SerializeToString())


@dataclass(frozen=True)
class Layout:
    """How a file holds its weights."""

    tensor_bytes: int = 1 << 22
    field: int = TensorProto.RAW_DATA_FIELD_NUMBER
    element: int = TensorProto.FLOAT
    in_nodes: bool = False
    external: bool = False


# Names of several lengths leave most tensors misaligned.
LAYOUTS = {
    "raw_data": Layout(),
    "float_data": Layout(field=TensorProto.FLOAT_DATA_FIELD_NUMBER),
    "int32_data": Layout(field=TensorProto.INT32_DATA_FIELD_NUMBER, element=TensorProto.FLOAT16),
    "Constant nodes": Layout(in_nodes=True),
    "tensors of 16 KiB": Layout(tensor_bytes=1 << 14),
    "tensors of 4 KiB": Layout(tensor_bytes=1 << 12),
}


def write_weights(path: Path, size: int, layout: Layout) -> None:
    """A chain of additions. The weights are holes in the file, whose pages take memory like any that are read."""
    count = size // layout.tensor_bytes
    hole = 0 if layout.external else layout.tensor_bytes
    # A zero in int32_data takes one byte.
    dims = [ROWS, layout.tensor_bytes // ROWS // (1 if layout.field == TensorProto.INT32_DATA_FIELD_NUMBER else 4)]
    kind = f"{TensorProto.DataType.Name(layout.element).lower()}{dims}"
    pieces = []
    for i in range(count):
        tensor = TensorProto(name=f"w{i}", data_type=layout.element, dims=dims)
        if layout.external:
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="weights.data")
            tensor.external_data.add(key="offset", value=str(i * layout.tensor_bytes))
        piece = tensor.SerializeToString() + (opening(layout.field, b"", hole) if hole else b"")
        if layout.in_nodes:
            value = onnx.AttributeProto(name="value", type=onnx.AttributeProto.TENSOR).SerializeToString()
            value += opening(onnx.AttributeProto.T_FIELD_NUMBER, piece, hole)
            piece = onnx.NodeProto(op_type="Constant", output=[f"w{i}"]).SerializeToString()
            piece += opening(onnx.NodeProto.ATTRIBUTE_FIELD_NUMBER, value, hole)
        field = onnx.GraphProto.NODE_FIELD_NUMBER if layout.in_nodes else onnx.GraphProto.INITIALIZER_FIELD_NUMBER
        pieces.append(opening(field, piece, hole))
    rest = parsed(
        f"({kind} v0) => ({kind} v{count}) {{ {' '.join(f'v{i + 1} = Add(v{i}, w{i})' for i in range(count))} }}"
    )
    with path.open("wb") as file:
        file.write(
            HEADER + opening(onnx.ModelProto.GRAPH_FIELD_NUMBER, b"", sum(map(len, pieces)) + count * hole + len(rest))
        )
        for piece in pieces:
            file.write(piece)
            file.seek(hole, os.SEEK_CUR)
        file.write(rest)
    if layout.external:
        with path.with_name("weights.data").open("wb") as file:
            file.truncate(size)


@dataclass(frozen=True)
class Pattern:
    """A graph that repeats a step, in which CURRENT stands for the step's number and FURTHER for the next."""

    step: str
    weighted: bool = False  # Each step has its own weight, wCURRENT.
    backwards: bool = False
    gathered: bool = False  # One node reads all the steps' results.
    is_faulty: bool = False


GRAPHS = {
    "chain": Pattern("() => () { vFURTHER = Relu(vCURRENT) }"),
    "constants": Pattern("() => () { vFURTHER = Add(vCURRENT, wCURRENT) }", weighted=True),
    "fan-out and fan-in": Pattern("() => () { sCURRENT = Add(v0000000, wCURRENT) }", weighted=True, gathered=True),
    "needless nodes": Pattern("""() => () { aCURRENT = Identity(vCURRENT)  bCURRENT = Transpose(aCURRENT)
        cCURRENT = Flatten<axis = 0>(bCURRENT)  vFURTHER = Reshape(cCURRENT, square) }"""),
    "unsorted, one name": Pattern("() => () { [node] vFURTHER = Relu(vCURRENT) }", backwards=True),
    "outputs": Pattern("() => (float[2,2] vCURRENT) { vFURTHER = Relu(vCURRENT) }"),
    "faults": Pattern("() => () { vFURTHER = Add(v0000000, square) }", is_faulty=True),
}


def write_graph(path: Path, nodes: int, pattern: Pattern) -> None:
    step = onnx.parser.parse_graph(f"g {pattern.step}")
    if pattern.weighted:
        step.initializer.add(name="wCURRENT", data_type=TensorProto.FLOAT, dims=[2], raw_data=b"CURRENT?")
    steps = nodes // len(step.node)
    template = step.SerializeToString()
    numbers = [b"%0*d" % (DIGITS, i) for i in range(steps + 1)]
    pieces = [template.replace(b"CURRENT", numbers[i]).replace(b"FURTHER", numbers[i + 1]) for i in range(steps)]
    if pattern.backwards:
        pieces.reverse()
    last = f"v{steps:0{DIGITS}}"
    gather = f"{last} = Sum({','.join(f's{i:0{DIGITS}}' for i in range(steps))})" if pattern.gathered else ""
    pieces.append(parsed(f"(float[2,2] v0000000) => (float[2,2] {last}) <int64[2] square = {{2, 2}}> {{ {gather} }}"))
    path.write_bytes(HEADER + opening(onnx.ModelProto.GRAPH_FIELD_NUMBER, b"".join(pieces), 0))

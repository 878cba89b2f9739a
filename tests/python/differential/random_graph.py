"""A graph under construction, with the dice that choose its operands and attributes."""

import random

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOATS = ["float32", "float32", "float64"]
SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
NUMBERS = FLOATS + SIGNED + UNSIGNED


def element_number(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class RandomGraph(random.Random):
    """Values are known by their names. Every result that no node uses is an output, and is compared."""

    def __init__(self, seed, opsets):
        super().__init__(seed)
        self.opset = self.choice(opsets)
        self.feeds = {}
        self.constants = {}
        self.nodes = []
        # A generator may change these.
        self.tolerance = {"rtol": 1e-4, "atol": 1e-5}
        self.trust_onnxruntime = True  # False for a case of test_departures.py: ONNX's reference then decides.
        self.float_results = set()  # Declared as float32, where onnxruntime infers no type.
        self.versions = {}  # Of other domains, if not 1.
        self.symbols = {}

    def chance(self, probability=0.5):
        return self.random() < probability

    def maybe(self, value):
        """The value, or None, which leaves out an attribute or an operand."""
        return value if self.chance() else None

    def shape(self, min_rank=0, max_rank=4, largest=5, empty=0.1):
        dims = [self.randint(1, largest) for _ in range(self.randint(min_rank, max_rank))]
        if dims and self.chance(empty):
            dims[self.randrange(len(dims))] = 0
        return dims

    def shape_within(self, shape):
        """A shape that broadcasts to this one."""
        return [1 if self.chance(0.3) else size for size in shape[self.choice([0, self.randint(0, len(shape))]) :]]

    def axis(self, rank, negative=True):
        return self.randrange(-rank if negative else 0, rank)

    def axes(self, rank, at_least=0, negative=True):
        chosen = self.sample(range(rank), self.randint(at_least, rank))
        return [axis - rank if negative and self.chance() else axis for axis in chosen]

    def dtype(self, op_type, among=NUMBERS, operand=0):
        """One of these types that the operator takes in this opset."""
        schema = onnx.defs.get_schema(op_type, self.opset)
        spelled = {name: f"tensor({onnx.TensorProto.DataType.Name(element_number(name)).lower()})" for name in among}
        return self.choice([name for name in among if spelled[name] in schema.inputs[operand].types])

    def array(self, shape, dtype="float32", low=-4, high=4):
        numbers = np.random.default_rng(self.getrandbits(64))
        kind = np.dtype(dtype).kind
        if kind == "b":
            return np.asarray(numbers.random(shape) < 0.5)
        if kind in "iu":
            low = max(low, np.iinfo(dtype).min)
            return np.asarray(numbers.integers(low, high, shape, dtype, endpoint=True))
        return np.asarray(numbers.uniform(low, high, shape)).astype(dtype)

    def feed(self, array):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array
        return name

    def input(self, shape, dtype="float32", low=-4, high=4):
        return self.feed(self.array(shape, dtype, low, high))

    def constant(self, values, dtype=None):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(values, dtype)
        return name

    def operand(self, values, dtype=None):
        """A constant or an input: a type rule sees the values of the one, and not of the other."""
        return self.constant(values, dtype) if self.chance() else self.feed(np.asarray(values, dtype))

    def node(self, op_type, *operands, outputs=1, domain=None, **attributes):
        """Adds a node, and returns its result, or a list of several. None omits an operand or an attribute."""
        inputs = [operand or "" for operand in operands]
        while inputs and not inputs[-1]:
            inputs.pop()
        results = [f"{op_type}_{len(self.nodes)}_{position}" for position in range(outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, results, domain=domain, **attributes))
        return results[0] if outputs == 1 else results

    def model(self, symbolic):
        """With `symbolic`, some of the inputs' dimensions become symbols, whose sizes go into `self.symbols`."""
        used = {"", *(name for node in self.nodes for name in node.input)}
        graph = helper.make_graph(
            self.nodes,
            "random",
            [self._declare(name, array, symbolic) for name, array in self.feeds.items()],
            [self._declare_result(name) for node in self.nodes for name in node.output if name not in used],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items()],
        )
        domains = sorted({node.domain for node in self.nodes} - {""})
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, self.versions.get(domain, 1)) for domain in domains]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def _declare_result(self, name):
        if name in self.float_results:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
        return onnx.ValueInfoProto(name=name)

    def _declare(self, name, array, symbolic):
        dims = list(array.shape)
        for axis, size in enumerate(array.shape):
            if symbolic and self.chance():
                dims[axis] = self.choice([f"n{size}", f"{name}_{axis}"])
                self.symbols[dims[axis]] = size
        return helper.make_tensor_value_info(name, element_number(array.dtype), dims)

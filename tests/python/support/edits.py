"""One seeded edit to a model, and a disguise for all the rest."""

import copy

import numpy as np
import onnx
from onnx import helper, numpy_helper

SWAPS = {"Add": "Sub", "Sub": "Add", "Mul": "Add", "Div": "Mul", "Relu": "Abs", "Sigmoid": "Tanh", "Tanh": "Sigmoid"}
SWAPS |= {"Softmax": "LogSoftmax", "QLinearAdd": "QLinearMul", "Neg": "Abs"}


def graphs_of(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def nodes_of(model):
    return [(graph, node) for graph in graphs_of(model.graph) for node in graph.node]


def edit_weight(model, random):
    """Each edit returns what the one change must have, or None if the model has no place for it."""
    used = {name for _, node in nodes_of(model) for name in node.input}
    tensors = [tensor for graph in graphs_of(model.graph) for tensor in graph.initializer if tensor.name in used]
    tensors += [
        node.attribute[0].t for _, node in nodes_of(model) if node.op_type == "Constant" and node.output[0] in used
    ]
    kinds = (onnx.TensorProto.FLOAT, onnx.TensorProto.INT8, onnx.TensorProto.UINT8, onnx.TensorProto.INT32)
    # Smaller lists may be the scales of a Resize.
    tensors = [tensor for tensor in tensors if tensor.data_type in kinds and np.prod(tensor.dims) not in (0, 4)]
    if not tensors:
        return None
    tensor = random.choice(tensors)
    values = numpy_helper.to_array(tensor).copy()
    position = random.randrange(values.size)
    before = float(values.flat[position])
    values.flat[position] = before - 1 if before > 100 else before + 1
    largest = abs(float(values.flat[position]) - before)
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return {"subject": "weight", "kind": "changed", "delta": (1, largest)} if largest else None


def edit_attribute(model, random):
    """Those that keep every shape: a float, or the ends of a window's padding."""
    places = []
    for _, node in nodes_of(model):
        given = {attribute.name: attribute for attribute in node.attribute}
        places += [(node, name, given[name].f + 0.5) for name in given if given[name].type == onnx.AttributeProto.FLOAT]
        if node.op_type in ("Gemm", "QGemm") and "alpha" not in given:
            places.append((node, "alpha", 2.0))
        if node.op_type == "LSTM" and "clip" not in given:
            places.append((node, "clip", 2.0))
        if "pads" in given and node.op_type != "Pad" and given["pads"].ints[-1] > 0:
            pads = list(given["pads"].ints)
            pads[len(pads) // 2 - 1] += 1
            pads[-1] -= 1
            places.append((node, "pads", pads))
        if "auto_pad" in given and given["auto_pad"].s == b"SAME_UPPER":
            places.append((node, "auto_pad", "SAME_LOWER"))
    places = [place for place in places if place[0].op_type != "Constant"]
    if not places:
        return None
    node, name, value = random.choice(places)
    kept = [attribute for attribute in node.attribute if attribute.name != name]
    del node.attribute[:]
    node.attribute.extend([*kept, helper.make_attribute(name, value)])
    return {"subject": "node", "kind": "changed", "what": [name]}


def numeric_values(model):
    kinds = (onnx.TensorProto.FLOAT, onnx.TensorProto.INT32)
    inferred = onnx.shape_inference.infer_shapes(model)
    described = [
        value for graph in graphs_of(inferred.graph) for value in (*graph.value_info, *graph.input, *graph.output)
    ]
    return {value.name for value in described if value.type.tensor_type.elem_type in kinds}


def edit_operator(model, random):
    numeric = numeric_values(model)
    nodes = [
        node for _, node in nodes_of(model) if node.op_type in SWAPS and (node.output[0] in numeric or node.domain)
    ]
    if not nodes:
        return None
    node = random.choice(nodes)
    node.op_type = SWAPS[node.op_type]
    return {"subject": "node", "kind": "changed", "what": ["operator"]}


def insert_node(model, random):
    numeric = numeric_values(model)
    places = [
        (graph, node, i) for graph, node in nodes_of(model) for i, name in enumerate(node.input) if name in numeric
    ]
    # What follows the first operand may be an attribute in all but name.
    places = [place for place in places if place[2] == 0 or place[1].op_type in SWAPS]
    if not places:
        return None
    graph, node, position = random.choice(places)
    inserted = helper.make_node("Abs", [node.input[position]], ["inserted"])
    node.input[position] = "inserted"
    graph.node.insert(list(graph.node).index(node), inserted)
    return {"subject": "node", "kind": "added", "operator": "Abs"}


EDITS = [edit_weight, edit_attribute, edit_operator, insert_node]


def reorder(graph, random):
    """Into a random topological order."""
    nodes = list(graph.node)
    producers = {name: i for i, node in enumerate(nodes) for name in node.output if name}

    def reads(node):
        inner = [inside for attribute in node.attribute if attribute.HasField("g") for inside in graphs_of(attribute.g)]
        returned = {value.name for body in inner for value in body.output}
        return {*node.input, *returned, *(name for body in inner for part in body.node for name in part.input)}

    waits = [{producers[name] for name in reads(node) if name in producers} - {i} for i, node in enumerate(nodes)]
    readers = [[] for _ in nodes]
    for i, awaited in enumerate(waits):
        for j in awaited:
            readers[j].append(i)
    ready, order = [i for i, awaited in enumerate(waits) if not awaited], []
    while ready:
        done = ready.pop(random.randrange(len(ready)))
        order.append(copy.deepcopy(nodes[done]))
        for i in readers[done]:
            waits[i].remove(done)
            if not waits[i]:
                ready.append(i)
    assert len(order) == len(nodes)
    weights = random.sample([copy.deepcopy(weight) for weight in graph.initializer], len(graph.initializer))
    del graph.node[:], graph.initializer[:]
    graph.node.extend(order)
    graph.initializer.extend(weights)


def disguise(model, random):
    """Renames and reorders every node and weight, and every value but the model's inputs and outputs."""
    weights = {weight.name for weight in model.graph.initializer}
    names = {value.name: value.name for value in (*model.graph.input, *model.graph.output) if value.name not in weights}
    names[""] = ""

    def renamed(name):
        return names.setdefault(name, f"v{random.getrandbits(48):x}")

    for graph in reversed(list(graphs_of(model.graph))):
        for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
            value.name = renamed(value.name)
        for node in graph.node:
            node.name = f"n{random.getrandbits(48):x}"
            node.input[:] = map(renamed, list(node.input))
            node.output[:] = map(renamed, list(node.output))
        reorder(graph, random)
    return model


def digest(change):
    """In the terms of what an edit returns."""
    delta = change["delta"] and (change["delta"]["changed"], change["delta"]["largest"])
    return change | {"what": [detail["what"] for detail in change["details"]], "delta": delta}

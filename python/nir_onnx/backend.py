"""nir as a backend of ONNX, so that `onnx.backend.test.BackendTest(nir_onnx.backend)` drives it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from .errors import Error, UsageError
from .evaluation import Evaluator
from .model import load


class BackendRep(base.BackendRep):
    def __init__(self, model: onnx.ModelProto, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._names = [output.name for output in model.graph.output]
        self._outputs = base.namedtupledict("Outputs", self._names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list, a dictionary by name, or a lone array. The results can be indexed by position and by name."""
        results = self._evaluator(inputs) if isinstance(inputs, Mapping | np.ndarray) else self._evaluator(*inputs)
        return self._outputs(*(results[name] for name in self._names))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            load(model)
        except Error:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Of the keywords it heeds `precision`, `seed` and `threads`, as `Evaluator` does."""
        if not cls.supports_device(device):
            raise UsageError(f"nir runs on the CPU, not on {device}")
        options = {name: kwargs[name] for name in ("precision", "seed", "threads") if name in kwargs}
        return BackendRep(model, Evaluator(model, **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Takes an array for each operand that the node does not omit. The opset is `opset_version`, or the newest."""
        names = [name for name in node.input if name]
        given = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(array) for name, array in given.items()}
        declared = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        opsets = {node.domain: 1} | {"": kwargs.get("opset_version", onnx.defs.onnx_opset_version())}
        if node.domain == "ai.onnx.ml":
            opsets[node.domain] = onnx.defs.onnx_ml_opset_version()
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], "node", declared, outputs),
            opset_imports=[onnx.helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device

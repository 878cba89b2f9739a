"""Reads, checks, runs and verifies neural networks.

Wherever a function takes a model, it takes a path, the bytes of an ONNX file, an `onnx.ModelProto`, or what `load`
returned. `nir_onnx.backend` implements `onnx.backend`, and `nir_onnx.distributed` works on a Dask cluster.
"""

from . import _core
from .changes import Diff, diff
from .checking import CheckResult, Gate, check, read_check_results
from .comparison import Comparison, Drift, compare, drift
from .costs import LayerTable, layers, profile
from .errors import (
    Diagnostic,
    Error,
    InvalidModelError,
    ModelWarning,
    UnreadableError,
    UnsupportedError,
    UsageError,
)
from .evaluation import Evaluator, run
from .graph import Graph, Node, Value
from .linear_bounds import LinearBounder, LinearBounds, NeuronRange
from .model import Model, inspect, load, save, simplify
from .network import (
    Activation,
    Affine,
    Convolution,
    Layer,
    LinearMap,
    LinearRelaxation,
    Lines,
    Network,
    Opaque,
    Product,
    lower,
)
from .network_builder import NetworkBuilder
from .queries import Around, Box, Constraints, Query, Region, parse_query, read_points, read_query
from .relations import Condition, Runs, Terms
from .robustness import PointResult, verify_points
from .verification import Extremes, Jacobian, Progress, Result, Standing, Verifier, Witness, bounds, jacobian, verify

__version__ = _core.version()

__all__ = [
    "Activation",
    "Affine",
    "Around",
    "Box",
    "CheckResult",
    "Comparison",
    "Condition",
    "Constraints",
    "Convolution",
    "Diagnostic",
    "Diff",
    "Drift",
    "Error",
    "Evaluator",
    "Extremes",
    "Gate",
    "Graph",
    "InvalidModelError",
    "Jacobian",
    "Layer",
    "LayerTable",
    "LinearBounder",
    "LinearBounds",
    "LinearMap",
    "LinearRelaxation",
    "Lines",
    "Model",
    "ModelWarning",
    "Network",
    "NetworkBuilder",
    "NeuronRange",
    "Node",
    "Opaque",
    "PointResult",
    "Product",
    "Progress",
    "Query",
    "Region",
    "Result",
    "Runs",
    "Standing",
    "Terms",
    "UnreadableError",
    "UnsupportedError",
    "UsageError",
    "Value",
    "Verifier",
    "Witness",
    "__version__",
    "bounds",
    "check",
    "compare",
    "diff",
    "drift",
    "inspect",
    "jacobian",
    "layers",
    "load",
    "lower",
    "parse_query",
    "profile",
    "read_check_results",
    "read_points",
    "read_query",
    "run",
    "save",
    "simplify",
    "verify",
    "verify_points",
]

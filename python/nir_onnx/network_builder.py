"""Networks that are made from arrays."""

import math
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .errors import UsageError, require_not_negative
from .network import Convolution, Network, Pair, flat
from .queries import Reals


@runtime_checkable
class SparseMatrix(Protocol):
    """One of SciPy's."""

    def tocsr(self) -> Any: ...


class NetworkBuilder:
    """Adds one layer after another. Each method returns the new layer's position, and the input's is 0."""

    def __init__(self, input_size: int) -> None:
        require_not_negative(input_size=input_size)
        self._core = _core.NetworkBuilder(input_size)
        self._sizes = [input_size]

    def affine(self, terms: Mapping[int, ArrayLike | SparseMatrix | Convolution], bias: ArrayLike = 0) -> int:
        """The bias, plus each matrix times the layer at its position. A matrix has a row for each result."""
        made = [_term(self._checked(source), matrix) for source, matrix in terms.items()]
        size = made[0][1] if made else np.size(bias)
        if np.ndim(bias) and np.size(bias) != size:
            raise UsageError(f"the bias has {np.size(bias)} elements, but the layer has {size}")
        return self._added(self._core.add_affine([term for term, _ in made], flat(np.zeros(size) + flat(bias))), size)

    def convolution(
        self,
        source: int,
        weights: ArrayLike,
        input: Pair,
        bias: ArrayLike = 0,
        *,
        stride: int | Pair = 1,
        padding: int | Pair = 0,
        dilation: int | Pair = 1,
        groups: int = 1,
    ) -> int:
        """Of one image `[channels, *input]`, padded on both sides, as in PyTorch. The bias is by output channel."""
        kernels = _kernels(weights)
        strides, paddings, dilations = map(_pair, (stride, padding, dilation))
        if min(strides) < 1:
            raise UsageError(f"the stride must be at least 1, not {stride}")
        axes = zip(input, kernels.shape[2:], strides, paddings, dilations, strict=True)
        height, width = ((size + 2 * pad - gap * (kernel - 1) - 1) // step + 1 for size, kernel, step, pad, gap in axes)
        if min(height, width) < 1:
            raise UsageError(f"a kernel of {kernels.shape[2:]} does not fit an input of {input}")
        term = Convolution(kernels, 1, groups, input, (height, width), strides, dilations, paddings, (1, 1))
        return self.affine({source: term}, np.repeat(bias, height * width) if np.ndim(bias) else bias)

    def activation(self, source: int, curve: str = "relu", parameters: ArrayLike = ()) -> int:
        """The parameters, such as the slope of "leaky_relu", are for all elements alike, or have a row for each."""
        size = self._sizes[self._checked(source)]
        rows = np.tile(parameters, size) if np.ndim(parameters) < 2 else parameters
        return self._added(self._core.add_activation(source, curve, flat(rows)), size)

    def product(self, first: int, second: int) -> int:
        """Of two layers, element by element."""
        size, other = (self._sizes[self._checked(source)] for source in (first, second))
        if size != other:
            raise UsageError(f"the factors have {size} and {other} elements")
        return self._added(self._core.add_product(first, second, size), size)

    def finish(self, output: int | None = None) -> Network:
        """The output is by default the last layer. Later additions do not change the network."""
        return Network(self._core.finish(len(self._sizes) - 1 if output is None else self._checked(output)))

    def _checked(self, position: int) -> int:
        if not 0 <= position < len(self._sizes):
            raise UsageError(f"there is no layer {position}: the last one is {len(self._sizes) - 1}")
        return position

    def _added(self, position: int, size: int) -> int:
        self._sizes.append(size)
        return position


def _pair(numbers: int | Pair) -> Pair:
    height, width = np.broadcast_to(numbers, 2).tolist()
    return height, width


def _kernels(weights: ArrayLike) -> Reals:
    kernels = np.asarray(weights, np.float64)
    if kernels.ndim != 4:
        raise UsageError(f"a convolution's weights have four axes, not the shape {kernels.shape}")
    return kernels


def _term(source: int, matrix: ArrayLike | SparseMatrix | Convolution) -> tuple[_core.Term, int]:
    """With its number of rows."""
    if isinstance(matrix, Convolution):
        outputs, depth, *kernel = _kernels(matrix.weights).shape
        steps = matrix.stride, matrix.dilation, matrix.padding, matrix.spread
        height, width = zip(matrix.input, matrix.output, kernel, *steps, strict=True)
        counts = matrix.batch, matrix.groups, depth * matrix.groups, outputs
        if min(*counts, *height, *width) < 0:
            raise UsageError("no number of a convolution may be negative")
        term = _core.Term.convolution(source, counts, height, width, flat(matrix.weights))
        return term, matrix.batch * outputs * math.prod(matrix.output)
    array = matrix.tocsr() if isinstance(matrix, SparseMatrix) else np.asarray(matrix, np.float64)
    if len(array.shape) != 2:
        raise UsageError(f"a matrix has two axes, not the shape {array.shape}")
    rows, columns = array.shape
    if isinstance(array, np.ndarray):
        return _core.Term.dense(source, rows, columns, flat(array)), rows
    places = (np.array(part, np.uint64) for part in (array.indices, array.indptr))
    return _core.Term.sparse(source, columns, flat(array.data), *places), rows

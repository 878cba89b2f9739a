"""What TFLite and TOSA both compute, in numpy. Images have their channels last."""

import itertools

import numpy as np

from support.flat_files import Tensor


class Samples:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def array(self, dtype, *shape):
        if np.issubdtype(dtype, np.floating):
            return self.random.normal(0, 2, shape).astype(dtype)
        if dtype is np.bool_:
            return self.random.random(shape) < 0.5
        low, high = (-3000, 3000) if np.dtype(dtype).itemsize > 2 else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return self.random.integers(low, high, shape, endpoint=True).astype(dtype)

    def input(self, dtype, *shape, **codes):
        return Tensor(self.array(dtype, *shape), is_input=True, **codes)


def saturate(x, dtype):
    return np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def round_away(x):
    return np.sign(x) * np.floor(np.abs(x) + 0.5)


def windows(image, kernel, strides, pads, dilations=None, filler=0):
    """[batch, positions..., taps..., channels]. `pads` has a pair for each spatial axis."""
    dilations = dilations or [1] * len(kernel)
    padded = np.pad(image, [(0, 0), *pads, (0, 0)], constant_values=filler)
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    views = np.lib.stride_tricks.sliding_window_view(padded, spans, range(1, image.ndim - 1))
    steps = [slice(None, None, step) for step in (1, *strides, 1, *dilations)]
    return np.moveaxis(views[tuple(steps)], image.ndim - 1, -1)


def convolve(image, filters, strides, pads, dilations=None):
    taps = windows(image, filters.shape[1:-1], strides, pads, dilations)
    return np.tensordot(taps, np.moveaxis(filters, 0, -1), filters.ndim - 1)


def convolve_depthwise(image, filters, strides, pads):
    """The filters are [height, width, channels, multiplier]."""
    sums = np.einsum("nyxhwc,hwcm->nyxcm", windows(image, filters.shape[:2], strides, pads), filters)
    return sums.reshape(*sums.shape[:3], -1)


def convolve_transposed(image, filters, strides):
    """The full result, before any of it is cut off."""
    sizes = [(image.shape[i + 1] - 1) * strides[i] + filters.shape[i + 1] for i in (0, 1)]
    result = np.zeros((len(image), *sizes, len(filters)), image.dtype)
    for y, x in itertools.product(*map(range, image.shape[1:3])):
        patch = np.einsum("nc,ohwc->nhwo", image[:, y, x], filters)
        top, left = y * strides[0], x * strides[1]
        result[:, top : top + filters.shape[1], left : left + filters.shape[2]] += patch
    return result


def blend(image, axis, sources):
    """Linear interpolation at these positions along an axis."""
    return np.apply_along_axis(lambda line: np.interp(sources, np.arange(len(line)), line), axis, image)

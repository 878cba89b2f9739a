"""Operators that reshape, rearrange, index and resample."""

import math

import numpy as np
from harness import differential

OPSETS = range(13, 26)
TYPES = ["float32", "float64", "int32", "uint8", "bool"]
INT64 = np.iinfo(np.int64)


def any_input(g, shape):
    return g.input(shape, g.choice(TYPES), -99, 99)


def integers(g, values):
    return g.operand(values, "int64")


def indices(g, shape, size):
    return g.array(shape, "int64", -size, size - 1)


def with_size(shape, axis, size):
    return [size if i == axis % len(shape) else dim for i, dim in enumerate(shape)]


@differential(range(15, 26), cases=15)
def test_dimensions(g):
    shape = g.shape(min_rank=1)
    rank = len(shape)
    x = any_input(g, shape)
    g.node("Shape", x, start=g.maybe(g.randint(-6, 6)), end=g.maybe(g.randint(-6, 6)))
    g.node("Size", x)
    g.node("Flatten", x, axis=g.randint(-rank, rank))
    axes = g.sample(range(-rank - 2, 0), 2)
    g.node("Squeeze", g.node("Unsqueeze", x, integers(g, axes)), g.maybe(integers(g, axes[:1])))
    target = g.sample(shape, rank)
    if 0 not in shape:
        target = [0 if dim == kept and g.chance() else dim for dim, kept in zip(target, shape, strict=True)]
        target[g.randrange(rank)] = -1
    g.node("Reshape", x, integers(g, target), allowzero=int(0 in shape))


@differential(OPSETS, cases=20)
def test_rearranging(g):
    shape = g.shape(1, 3, largest=50) if g.chance(0.3) else g.shape(1, 5)
    rank = len(shape)
    dtype = g.choice(TYPES)
    x = g.input(shape, dtype, -99, 99)
    g.node("Transpose", x, perm=g.maybe(g.sample(range(rank), rank)))
    g.node("Tile", x, integers(g, [g.randint(1, 2) for _ in shape]))
    g.node("Expand", any_input(g, g.shape_within(shape)), integers(g, shape))
    axis = g.axis(rank)
    g.node("Concat", x, *(g.input(with_size(shape, axis, g.randint(0, 3)), dtype) for _ in range(2)), axis=axis)
    cut = g.randint(0, shape[axis])
    g.node("Split", x, integers(g, [cut, shape[axis] - cut]), outputs=2, axis=axis)


@differential(range(10, 26), cases=20)
def test_slice(g):
    shape = g.shape(min_rank=1, largest=7)
    x = any_input(g, shape)
    for _ in range(4):
        axes = g.axes(len(shape), at_least=1, negative=g.opset >= 11)
        steps = [g.choice([1, 1, 2, 3, -1, -2, 100]) for _ in axes]
        starts = [g.choice([g.randint(-9, 9), 0, -1, INT64.max]) for _ in axes]
        ends = [g.choice([g.randint(-9, 9), INT64.max if step > 0 else INT64.min]) for step in steps]
        g.node("Slice", x, *(g.constant(values, "int64") for values in (starts, ends, axes, steps)))


@differential(range(19, 26), cases=15)
def test_pad(g):
    shape = [size + 2 for size in g.shape(min_rank=1, empty=0)]
    x = g.input(shape)
    for mode in ["constant", "reflect", "edge", "wrap"]:
        axes = g.axes(len(shape), at_least=1)
        pads = [g.randint(-1 if mode in ("constant", "edge") else 0, 2) for _ in 2 * axes]
        g.node("Pad", x, integers(g, pads), g.maybe(g.input([])), integers(g, axes), mode=mode)


@differential(range(14, 26), cases=10)
def test_blocks_and_triangles(g):
    block = g.randint(1, 3)
    image = g.input([g.randint(1, 2), block * block * g.randint(1, 2), block * g.randint(1, 3), block * 2])
    g.node("DepthToSpace", image, blocksize=block, mode=g.choice([None, "DCR", "CRD"]))
    g.node("SpaceToDepth", image, blocksize=block)
    g.node("Trilu", image, g.maybe(integers(g, g.randint(-7, 7))), upper=g.maybe(g.randint(0, 1)))
    shape, batch = g.shape(min_rank=2, empty=0), g.randint(0, 1)
    lengths = g.array([shape[batch]], "int64", 1, shape[1 - batch])
    g.node("ReverseSequence", g.input(shape), integers(g, lengths), batch_axis=batch, time_axis=1 - batch)


@differential(OPSETS, cases=20)
def test_gather(g):
    shape = g.shape(min_rank=1, empty=0)
    x, axis = any_input(g, shape), g.axis(len(shape))
    g.node("Gather", x, g.operand(indices(g, g.shape(0, 2), shape[axis]), g.choice(["int32", "int64"])), axis=axis)
    box = with_size([g.randint(1, size) for size in shape], axis, g.randint(1, 7))
    g.node("GatherElements", x, integers(g, indices(g, box, shape[axis])), axis=axis)
    batch = g.randrange(len(shape))
    rows = shape[:batch] + g.shape(0, 2, empty=0)
    coordinates = [indices(g, rows, size) for size in shape[batch : g.randint(batch + 1, len(shape))]]
    g.node("GatherND", x, integers(g, np.stack(coordinates, -1)), batch_dims=batch)


@differential(range(18, 26), cases=20)
def test_scatter(g):
    shape, dtype = g.shape(min_rank=1, empty=0), g.choice(["float32", "int32"])
    x, axis = g.input(shape, dtype), g.axis(len(shape))
    reduction = g.choice([None, "add", "mul", "max", "min"])
    box = with_size([g.randint(1, size) for size in shape], axis, g.randint(1, 4) if reduction else 1)
    positions = integers(g, indices(g, box, shape[axis]))
    g.node("ScatterElements", x, positions, g.input(box, dtype), axis=axis, reduction=reduction)
    depth, count = g.randint(1, len(shape)), g.randint(1, 4) if reduction else 1
    coordinates = np.stack([indices(g, [count], size) for size in shape[:depth]], -1)
    g.node("ScatterND", x, integers(g, coordinates), g.input([count, *shape[depth:]], dtype), reduction=reduction)


@differential(OPSETS, cases=15)
def test_selection(g):
    shape = g.shape(min_rank=1, empty=0)
    values = g.array(shape, "int64", -1, 1)
    x, axis = g.feed(values.astype("float32")), g.maybe(g.axis(len(shape)))
    g.node("NonZero", x)
    g.node("Unique", x, outputs=4, axis=axis, sorted=g.maybe(g.randint(0, 1)))
    length = g.randint(1, math.prod(shape) if axis is None else shape[axis])
    g.node("Compress", x, g.operand(g.array([length], "bool")), axis=axis)
    depth = integers(g, g.randint(1, 4))
    g.node("OneHot", g.input(shape, "int64", -5, 5), depth, g.input([2]), axis=g.axis(len(shape) + 1))


@differential(OPSETS, cases=8)
def test_sequences(g):
    shape = g.shape(min_rank=2, empty=0)
    axis = g.axis(len(shape))
    items = g.node("SplitToSequence", g.input(shape), g.maybe(integers(g, g.randint(1, 3))), axis=axis)
    longer = g.node("SequenceInsert", items, g.input(shape), g.maybe(integers(g, g.randint(-1, 1))))
    g.node("SequenceAt", longer, integers(g, g.randint(-2, 1)))
    g.node("ConcatFromSequence", g.node("SequenceErase", longer, g.maybe(integers(g, g.randint(-2, 1)))), axis=axis)


COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]


@differential(range(19, 26), cases=40)
def test_resize(g):
    shape = [g.randint(1, 2), g.randint(1, 3), g.randint(4, 9), g.randint(4, 9)]
    mode, coordinates = g.choice(["nearest", "linear", "cubic"]), g.choice(COORDINATES)
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        attributes["nearest_mode"] = g.choice([None, "round_prefer_ceil", "floor", "ceil"])
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": g.maybe(-0.5), "exclude_outside": g.maybe(1)}
    if coordinates == "align_corners" or g.chance():
        target = [None, g.constant([*shape[:2], g.randint(2, 14), g.randint(2, 14)], "int64")]
    else:
        target = [g.constant([1, 1, *g.choices([0.5, 0.6, 0.75, 1, 1.5, 1.7, 2, 3], k=2)], "float32")]
    g.node("Resize", g.input(shape), None, *target, **attributes)


@differential(range(18, 26), cases=10)
def test_resize_with_antialiasing(g):
    x = g.input([1, 2, g.randint(4, 16), g.randint(4, 16)])
    sizes = g.constant([1, 2, g.randint(2, 9), g.randint(2, 9)], "int64")
    g.node("Resize", x, None, None, sizes, mode=g.choice(["linear", "cubic"]), antialias=1, exclude_outside=g.maybe(1))


@differential(range(20, 26), cases=20)
def test_grid_sample(g):
    mode = g.choice(["nearest", "linear", "cubic"])
    rank = 2 if mode == "cubic" else g.randint(2, 3)
    x = g.input([2, 2, *(g.randint(2, 5) for _ in range(rank))])
    grid = g.input([2, *g.shape(rank, rank, empty=0), rank], "float32", -3, 3)
    for padding in ["zeros", "border", "reflection"]:
        g.node("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=g.randint(0, 1))


@differential(range(10, 22), cases=15)
def test_regions(g):
    x = g.input([2, 2, g.randint(1, 9), g.randint(1, 9)])
    starts = g.array([3, 2], "float32", -3, 8)
    boxes = np.hstack([starts, starts + g.array([3, 2], "float32", 0, 9)])
    batches = g.array([3], "int64", 0, 1)
    height, width, scale = g.randint(1, 3), g.randint(1, 3), g.maybe(0.5)
    pooling = {"mode": g.choice(["avg", "max"]), "sampling_ratio": g.randint(0, 3), "spatial_scale": scale}
    g.node("RoiAlign", x, g.feed(boxes), g.feed(batches), output_height=height, output_width=width, **pooling)
    rois = np.column_stack([batches, boxes]).astype("float32")
    g.node("MaxRoiPool", x, g.feed(rois), pooled_shape=[height, width], spatial_scale=scale)


@differential(OPSETS, cases=8)
def test_non_max_suppression(g):
    boxes, scores = g.input([2, 12, 4], "float32", 0, 3), g.input([2, 3, 12])
    limits = [integers(g, [g.randint(0, 12)]), g.operand([g.random()], "float32"), g.maybe(g.input([1]))]
    g.node("NonMaxSuppression", boxes, scores, *limits, center_point_box=g.randint(0, 1))


@differential(range(18, 26), cases=10)
def test_col2im(g):
    rank = g.randint(1, 3)
    g.trust_onnxruntime = rank == 2
    image, block, strides, dilations = ([g.randint(*ends) for _ in range(rank)] for ends in [(5, 8), *3 * [(1, 3)]])
    dilations = [min(dilation, 2) for dilation in dilations]
    pads = [g.randint(0, 2) for _ in range(2 * rank)]
    reaches = [image[i] + pads[i] + pads[rank + i] - dilations[i] * (block[i] - 1) - 1 for i in range(rank)]
    places = math.prod(reach // stride + 1 for reach, stride in zip(reaches, strides, strict=True))
    x = g.input([2, 2 * math.prod(block), places])
    g.node("Col2Im", x, integers(g, image), integers(g, block), strides=strides, dilations=dilations, pads=pads)


@differential(OPSETS, cases=8)
def test_machine_learning(g):
    x = g.input([g.randint(1, 3), 4] if g.chance() else [4], g.choice(["float32", "float64", "int64"]))
    count = g.choice([1, 4])
    offset, scale = ([g.uniform(-2, 2) for _ in range(count)] for _ in range(2))
    scaled = g.node("Scaler", x, domain="ai.onnx.ml", offset=offset, scale=scale)
    g.node("Binarizer", scaled, domain="ai.onnx.ml", threshold=g.maybe(0.5))
    g.node("Normalizer", x, domain="ai.onnx.ml", norm=g.choice(["MAX", "L1", "L2"]))
    g.node("ArrayFeatureExtractor", x, g.input(g.shape(1, 2, empty=0), "int64", 0, 3), domain="ai.onnx.ml")

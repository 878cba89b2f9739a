"""Random windows, for convolutions and pools."""


def random_window(g, dilates=True):
    """The attributes, and spatial sizes that they fit."""
    rank = g.randint(1, 3)
    kernel = [g.randint(1, 4) for _ in range(rank)]
    window = {"kernel_shape": kernel, "strides": g.maybe([g.randint(1, 3) for _ in kernel])}
    if g.chance(0.3):
        window["auto_pad"] = g.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
        # Where a stride passes the kernel, onnxruntime pads by a negative amount: see test_departures.py.
        window["strides"] = [g.randint(1, size) for size in kernel]
    else:
        window["pads"] = g.maybe([g.randrange(size) for size in kernel * 2])
        window["dilations"] = g.maybe([g.randint(1, 3) for _ in kernel]) if dilates else None
    dilations = window.get("dilations") or [1] * rank
    room = {1: 60, 2: 20, 3: 5}[rank]
    return window, [(size - 1) * step + g.randint(1, room) for size, step in zip(kernel, dilations, strict=True)]


def random_convolution(g):
    """The attributes, and the shapes of an input and of weights."""
    window, spatial = random_window(g)
    group, channels, filters = g.randint(1, 3), g.randint(1, 4), g.randint(1, 10)
    weights = [group * filters, channels, *window["kernel_shape"]]
    window |= {"group": group, "kernel_shape": g.maybe(window["kernel_shape"])}
    return window, [g.randint(1, 2), group * channels, *spatial], weights

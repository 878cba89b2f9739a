"""Old opsets mean what they meant, and a model means the same in whichever opset it is written."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import numpy_helper

ort.set_default_logger_severity(4)


def parse(opset, text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> g {text}')


def inputs_of(model):
    generator = np.random.default_rng(0)
    shapes = {x.name: [d.dim_value or 2 for d in x.type.tensor_type.shape.dim] for x in model.graph.input}
    return {name: generator.uniform(0.5, 2, shape).astype(np.float32) for name, shape in shapes.items()}


def run_nir(nir, path, inputs):
    for i, array in enumerate(inputs.values()):
        onnx.save_tensor(numpy_helper.from_array(array), path.parent / f"input_{i}.pb")
    nir("run", path, "--inputs", path.parent, "--outputs", path.parent / "out")
    return numpy_helper.to_array(onnx.load_tensor(path.parent / "out/output_0.pb"))


def run_onnxruntime(path, inputs):
    return ort.InferenceSession(path).run(None, inputs)[0]


def assert_same(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


IMAGE = "(float[1,2,4,5] x) => (float[?,?,?,?] y)"
CUBE = "(float[N,3,4] x) => (float[?,?,?] y)"
BOXES = "<float[1,4] r = {0.3,0.2,3.1,2.9}, int64[1] b = {0}>"
OLD = {
    "softmax_over_two_axes": (11, CUBE + "{ y = Softmax(x) }"),
    "softmax_over_the_last": (9, CUBE + "{ y = Softmax<axis = 2>(x) }"),
    "log_softmax": (12, CUBE + "{ y = LogSoftmax<axis = -3>(x) }"),
    "hardmax": (11, CUBE + "{ y = Hardmax(x) }"),
    "clip": (9, CUBE + "{ y = Clip<max = 1.0>(x) }"),
    "pad": (9, CUBE + "{ y = Pad<pads = [0,1,0,0,0,2], value = 1.5>(x) }"),
    "slice": (9, CUBE + "{ y = Slice<starts = [1], ends = [-1], axes = [2]>(x) }"),
    "top_k": (9, CUBE + "{ y, i = TopK<k = 2, axis = 1>(x) }"),
    "split": (11, CUBE + "{ a, y = Split<split = [1,3], axis = 2>(x) }"),
    "split_evenly": (13, CUBE + "{ a, y = Split<axis = 2>(x) }"),
    "split_by_count": (18, CUBE + "{ a, y = Split<axis = 2, num_outputs = 2>(x) }"),
    "squeeze": (11, CUBE + "{ a = Unsqueeze<axes = [0,2]>(x)  y = Squeeze<axes = [0,2]>(a) }"),
    "reduce": (17, CUBE + "{ a = ReduceL2<axes = [1]>(x)  y = ReduceMax<axes = [-1]>(a) }"),
    "dropout": (10, CUBE + "{ y = Dropout<ratio = 0.25>(x) }"),
    "scatter": (9, CUBE + "<int64[1,1,2] i = {2,0}, float[1,1,2] u = {7,8}> { y = Scatter<axis = 1>(x, i, u) }"),
    "upsample_7": (7, IMAGE + "{ y = Upsample<scales = [1.0,1.0,2.0,1.5]>(x) }"),
    "upsample_9": (9, IMAGE + '<float[4] s = {1,1,2,3}> { y = Upsample<mode = "linear">(x, s) }'),
    "resize_10_up": (10, IMAGE + "<float[4] s = {1,1,1.7,2.5}> { y = Resize(x, s) }"),
    "resize_10_both_ways": (10, IMAGE + "<float[4] s = {1,1,1.7,0.6}> { y = Resize(x, s) }"),
    "resize_10_linear": (10, IMAGE + '<float[4] s = {1,1,0.8,0.6}> { y = Resize<mode = "linear">(x, s) }'),
    "resize_11": (11, IMAGE + "<float[0] e = {}, int64[4] s = {1,2,7,3}> { y = Resize(x, e, e, s) }"),
    "roi_align": (10, IMAGE + BOXES + "{ y = RoiAlign<output_height = 2>(x, r, b) }"),
    "grid_sample": (16, IMAGE + '<float[1,1,2,2] p = {0.1,0.2,-0.7,0.5}> { y = GridSample<mode = "bicubic">(x, p) }'),
    "grid_sample_default": (16, IMAGE + "<float[1,1,2,2] p = {0.1,0.2,-0.7,0.5}> { y = GridSample(x, p) }"),
    "dft": (17, "(float[1,4,5,1] x) => (float[?,?,?,?] y) { y = DFT(x) }"),
    "batch_norm_per_element": (
        7,
        "(float[2,3,4] x, float[3,4] p) => (float[?,?,?] y) { y = BatchNormalization<spatial = 0>(x, p, p, p, p) }",
    ),
    "scan_8": (
        8,
        """(float[2,4] s, float[2,3,4] x) => (float[?,?,?] y) { t, y = Scan<num_scan_inputs = 1, directions = [1],
           body = b (float[4] a, float[4] v) => (float[4] c, float[4] d) { c = Add(a, v)  d = Mul(c, v) }
           >("", s, x) }""",
    ),
}


@pytest.mark.parametrize("case", OLD)
def test_an_old_operator_agrees_with_onnxruntime_in_every_opset(nir, tmp_path, case):
    model, source, copy = parse(*OLD[case]), tmp_path / "old.onnx", tmp_path / "copy.onnx"
    onnx.save(model, source)
    inputs = inputs_of(model)
    expected = run_onnxruntime(source, inputs)
    assert_same(run_nir(nir, source, inputs), expected)

    lowest = nir.json("convert", source, copy)["opset"]
    for opset in (7, 9, 10, 11, 12, 13, 17, 18, 20, lowest):
        done = nir("convert", source, copy, "--opset", opset, status=0 if opset >= lowest else None)
        if done.returncode:
            assert "cannot express" in done.stderr
        else:
            onnx.checker.check_model(copy, full_check=True)
            assert_same(run_onnxruntime(copy, inputs), expected)


KEEPING_THEIR_OPSET = {name: case for name, case in OLD.items() if name not in ("batch_norm_per_element", "scan_8")} | {
    "softmax_of_open_sizes": (11, "(float[N,H,W] x) => (float[?,?,?] y) { y = LogSoftmax(x) }"),
    "upsample_by_an_operand": (9, IMAGE + "{ n = Shape(x)  s = Cast<to = 1>(n)  y = Upsample(x, s) }"),
    "softmax_in_opset_7": (7, CUBE + "{ y = Softmax(x) }"),
    "softmax_before_ones": (9, "(float[N,5,1,1] x) => (float[?,?,?,?] y) { y = Softmax(x) }"),
    "negative_axis": (9, CUBE + "{ a = Concat<axis = -1>(x, x)  y = ReduceMax<axes = [-2]>(a) }"),
    "negative_axes": (9, CUBE + "{ y = Slice<starts = [1,0], ends = [3,2], axes = [-1,1]>(x) }"),
}


@pytest.mark.parametrize("case", KEEPING_THEIR_OPSET)
def test_a_model_is_written_in_its_own_opset(nir, tmp_path, case):
    opset, text = KEEPING_THEIR_OPSET[case]
    model, source, copy = parse(opset, text), tmp_path / "old.onnx", tmp_path / "copy.onnx"
    onnx.save(model, source)
    assert nir.json("convert", source, copy)["opset"] == opset
    assert_same(run_onnxruntime(copy, inputs_of(model)), run_onnxruntime(source, inputs_of(model)))


def test_an_old_softmax_is_written_as_it_came(nir, tmp_path):
    onnx.save(parse(*KEEPING_THEIR_OPSET["softmax_of_open_sizes"]), tmp_path / "old.onnx")
    assert nir.json("convert", tmp_path / "old.onnx", tmp_path / "copy.onnx")["warnings"] == []
    assert [node.op_type for node in onnx.load(tmp_path / "copy.onnx").graph.node] == ["LogSoftmax"]


def recurrent(name, gates, attributes):
    count = 2 if "bidirectional" in attributes else 1
    weights = f"float[{count},{2 * gates},4] w, float[{count},{2 * gates},2] r, float[{count},{4 * gates}] b"
    return f"""(float[3,2,4] x, {weights}, float[{count},2,2] h) => (float[?,?,?,?] y) {{ v = Neg(r)  u = Log(w)
        all, last = {name}<hidden_size = 2, {attributes}>(x, u, v, b, "", h)  y = Add(all, last) }}"""


def einsum(equation, first, second, rank):
    return f"""(float[{first}] x, float[{second}] z) => (float[{",".join("?" * rank)}] y)
        {{ y = Einsum<equation = "{equation}">(x, z) }}"""


SCALED = "(float[2,4,3] x, float[{}] s) => (float[?,?,?] y)"
# With the oldest opset that must take it, and whether TFLite must.
TAKEN_APART = {
    "softmax": (7, True, CUBE + "{ y = Softmax<axis = 1>(x) }"),
    "hardmax": (7, False, CUBE + "{ y = Hardmax<axis = 0>(x) }"),
    "mish": (7, True, CUBE + "{ y = Mish(x) }"),
    "softsign": (7, True, CUBE + "{ y = Softsign(x) }"),
    "erf": (9, True, CUBE + "{ a = Log(x)  b = Mul(a, x)  c = Mul(b, x)  y = Erf(c) }"),
    "group_norm": (7, True, SCALED.format(4) + "{ y = GroupNormalization<num_groups = 2>(x, s, s) }"),
    "layer_norm": (7, True, SCALED.format(3) + "{ y = LayerNormalization(x, s) }"),
    "rms_norm": (7, True, SCALED.format(3) + "{ y = RMSNormalization(x, s) }"),
    "unit_vectors": (7, True, CUBE + "{ y = LpNormalization<axis = 1>(x) }"),
    "norms": (7, True, CUBE + "<int64[1] i = {1}> { a = ReduceL1(x, i)  b = ReduceL2(x)  y = Mul(a, b) }"),
    "lower_triangle": (9, True, CUBE + "<int64 k = {1}> { y = Trilu<upper = 0>(x, k) }"),
    "open_triangle": (11, False, "(float[H,W] x) => (float[?,?] y) { y = Trilu(x) }"),
    "at_most": (11, True, CUBE + "{ a = Sqrt(x)  b = LessOrEqual(a, x)  y = Where(b, a, x) }"),
    "uneven_split": (7, True, "(float[3,2] x) => (float[?,?] y) { a, y = Split<num_outputs = 2>(x) }"),
    "open_split": (13, False, "(float[N,3] x) => (float[?,?] y) { a, y = Split<num_outputs = 2>(x) }"),
    "resize_axes": (11, True, IMAGE + '<float[2] s = {2,3}> { y = Resize<axes = [3,2]>(x, "", s) }'),
    "resize_sizes": (11, True, IMAGE + '<int64[1] s = {7}> { y = Resize<axes = [3]>(x, "", "", s) }'),
    "pad_axes": (7, True, CUBE + '<int64[2] p = {1,2}, int64[1] a = {1}> { y = Pad(x, p, "", a) }'),
    "idle_dilations": (7, True, IMAGE + "{ y = MaxPool<kernel_shape = [2,2], dilations = [1,1]>(x) }"),
    "batched_einsum": (7, True, einsum("bijc,kbc->kjb", "2,3,4,5", "6,2,5", 3)),
    "outer_einsum": (7, True, einsum("i,j->ji", "3", "4", 2)),
    "rnn": (7, True, recurrent("RNN", 1, 'direction = "reverse"')),
    "gru": (7, True, recurrent("GRU", 3, 'direction = "bidirectional"')),
    "gru_linear": (7, True, recurrent("GRU", 3, "linear_before_reset = 1")),
    "lstm": (7, True, recurrent("LSTM", 4, 'direction = "bidirectional"')),
}


@pytest.mark.parametrize("case", TAKEN_APART)
def test_what_a_target_lacks_is_taken_apart(nir, tmp_path, case):
    oldest, is_in_tflite, text = TAKEN_APART[case]
    model, source, copy = parse(23, text), tmp_path / "new.onnx", tmp_path / "copy.onnx"
    onnx.save(model, source)
    inputs = inputs_of(model)
    expected = run_onnxruntime(source, inputs)
    for opset in (oldest, 13, 17):
        assert nir.json("convert", source, copy, "--opset", opset)["warnings"] == []
        onnx.checker.check_model(copy, full_check=True)
        assert_same(run_onnxruntime(copy, inputs), expected)
    if is_in_tflite:
        nir("convert", source, tmp_path / "copy.tflite")
        assert_same(run_nir(nir, tmp_path / "copy.tflite", inputs), expected)


def test_a_reshape_that_may_meet_a_zero_is_written_with_a_warning(nir, tmp_path):
    text = "(float[H,W] x) => (float[?,?] y) { t = Transpose(x)  s = Shape(t)  y = Reshape<allowzero = 1>(x, s) }"
    onnx.save(parse(14, text), tmp_path / "new.onnx")
    (warning,) = nir.json("convert", tmp_path / "new.onnx", tmp_path / "copy.onnx", "--opset", 13)["warnings"]
    assert warning["code"] == "opset-differs"


def test_a_refusal_names_the_operator_of_the_file(nir, tmp_path):
    onnx.save(parse(21, CUBE + "{ [inner] b = GreaterOrEqual(x, x)  y = Where(b, x, x) }"), tmp_path / "new.onnx")
    done = nir("convert", tmp_path / "new.onnx", tmp_path / "copy.onnx", "--opset", 9, status=2)
    assert '"inner" (GreaterOrEqual)' in done.stderr


def test_negative_axes_are_counted_from_the_front_in_an_old_opset(nir, tmp_path):
    model = parse(11, CUBE + "{ a = Unsqueeze<axes = [-1,0]>(x)  y = Squeeze<axes = [-1,0]>(a) }")
    source, copy = tmp_path / "new.onnx", tmp_path / "copy.onnx"
    onnx.save(model, source)
    nir("convert", source, copy, "--opset", 9)
    assert [list(node.attribute[0].ints) for node in onnx.load(copy).graph.node] == [[0, 4], [0, 4]]
    assert_same(run_onnxruntime(copy, inputs_of(model)), inputs_of(model)["x"])


def test_a_reshape_to_a_real_zero_needs_opset_14(nir, tmp_path):
    source = tmp_path / "new.onnx"
    text = "(float[0,3] x) => (float[3,0] y) <int64[2] s = {3,0}> { y = Reshape<allowzero = 1>(x, s) }"
    onnx.save(parse(14, text), source)
    assert "allowzero" in nir("convert", source, tmp_path / "copy.onnx", "--opset", 13, status=2).stderr


def group_normalization(x, scale):
    groups = x.reshape(2, 2, -1)
    normal = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + np.float32(1e-5))
    return (normal * scale[:, None] + scale[:, None]).reshape(x.shape)


PAIR = "(float[2,3,3] x, float[3] z) => (float[2,3,3] y)"
# onnxruntime does not load these, so the formulas of the specification stand in.
BY_FORMULA = {
    "broadcast_at_axis": (6, PAIR + "{ y = Sub<broadcast = 1, axis = 1>(x, z) }", lambda x, z: x - z[:, None]),
    "broadcast_at_end": (6, PAIR + "{ y = Sub<broadcast = 1>(x, z) }", lambda x, z: x - z),
    "slope_per_channel": (6, PAIR + "{ n = Neg(x)  y = PRelu(n, z) }", lambda x, z: -x * z[:, None]),
    "first_concat": (
        1,
        "(float[2,3] x) => (float[2,6] y) { a = Relu<consumed_inputs = [0]>(x)  y = Concat(a, x) }",
        lambda x: np.hstack([x, x]),
    ),
    "first_reshape": (1, "(float[2,3] x) => (float[6] y) { y = Reshape<shape = [-1]>(x) }", np.ravel),
    "scale_per_group": (
        18,
        "(float[2,6,3] x, float[2] s) => (float[2,6,3] y) { y = GroupNormalization<num_groups = 2>(x, s, s) }",
        group_normalization,
    ),
}


@pytest.mark.parametrize("case", BY_FORMULA)
def test_an_old_operator_follows_its_formula(nir, tmp_path, case):
    opset, text, formula = BY_FORMULA[case]
    model = parse(opset, text)
    onnx.save(model, tmp_path / "old.onnx")
    inputs = inputs_of(model)
    assert_same(run_nir(nir, tmp_path / "old.onnx", inputs), formula(*inputs.values()))
    nir("convert", tmp_path / "old.onnx", tmp_path / "new.onnx")
    assert_same(run_onnxruntime(tmp_path / "new.onnx", inputs), formula(*inputs.values()))


def test_the_zoo_is_written_the_same_each_time_and_agrees_in_onnxruntime(nir, shared, tmp_path):
    for source in sorted((shared / "zoo").glob("*/model.onnx")):
        first, second, text = tmp_path / "first.onnx", tmp_path / "second.onnx", tmp_path / "text.onnxtxt"
        nir("convert", source, first)
        nir("convert", source, second)
        assert first.read_bytes() == second.read_bytes()
        onnx.checker.check_model(first)
        nir("convert", source, text)
        nir("convert", text, second)

        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        original, *copies = (ort.InferenceSession(path, options) for path in (source, first, second))
        data = source.parent / "test_data_set_0"
        inputs = {
            spec.name: numpy_helper.to_array(onnx.load_tensor(data / f"input_{i}.pb"))
            for i, spec in enumerate(original.get_inputs())
        }
        for copy in copies:
            for actual, expected in zip(copy.run(None, inputs), original.run(None, inputs), strict=True):
                assert_same(actual, expected)


def test_the_body_of_a_sequence_map_is_in_the_opset_of_its_model(nir, tmp_path):
    # SequenceMap's own function is in opset 17, where the default axis of DFT is 1. Since 20 it is -2.
    model = parse(
        20,
        """(float[1,2,4,1] x) => (float[1,2,4,2] y) {
            items = SequenceConstruct(x)
            spectra = SequenceMap<body = each (float[1,2,4,1] a) => (float[1,2,4,2] b) { b = DFT(a) }>(items)
            y = ConcatFromSequence<axis = 0>(spectra) }""",
    )
    inputs = inputs_of(model)
    spectrum = np.fft.fft(inputs["x"][..., 0])
    onnx.save(model, tmp_path / "model.onnx")
    nir("convert", tmp_path / "model.onnx", tmp_path / "copy.onnx")
    for name in "model.onnx", "copy.onnx":
        assert_same(run_nir(nir, tmp_path / name, inputs), np.stack([spectrum.real, spectrum.imag], axis=-1))

"""What a converted ONNX file still has, as onnx and onnxruntime see it."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper


@pytest.fixture
def converted(nir, tmp_path):
    def convert(model, *options):
        onnx.save(model, tmp_path / "in.onnx")
        nir("convert", tmp_path / "in.onnx", tmp_path / "out.onnx", *options)
        copy = onnx.load(tmp_path / "out.onnx")
        onnx.checker.check_model(copy, full_check=True)
        return copy

    return convert


def first_output(model, **inputs):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]


def with_equal_defaults(ir_version):
    return onnx.parser.parse_model(f"""<ir_version: {ir_version}, opset_import: ["" : 8]>
        g (float[1] a = {{1}}, float[1] x, float[1] b = {{1}}) => (float[1] y) {{
          p = Add(x, a)  q = Add(x, b)  y = Mul(p, q) }}""")


def test_an_input_with_a_default_can_still_be_given(converted):
    copy = converted(with_equal_defaults(ir_version=4))
    assert [value.name for value in copy.graph.input] == ["a", "x", "b"]
    assert first_output(copy, x=np.float32([2])) == 3 * 3
    assert first_output(copy, x=np.float32([2]), b=np.float32([5])) == 3 * 7


def test_run_takes_another_value_for_an_input_with_a_default(nir, tmp_path):
    onnx.save(with_equal_defaults(ir_version=4), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.float32([2]))
    np.save(tmp_path / "b.npy", np.float32([5]))
    given = ["--input", f"x={tmp_path}/x.npy", "--input", f"b={tmp_path}/b.npy"]
    nir("run", tmp_path / "m.onnx", *given, "--outputs", tmp_path, "--format", "npy")
    assert np.load(tmp_path / "output_0.npy") == 3 * 7


@pytest.mark.parametrize(("ir_version", "options"), [(3, []), (4, ["--simplify"])])
def test_defaults_are_weights_in_old_and_in_simplified_models(converted, ir_version, options):
    copy = converted(with_equal_defaults(ir_version), *options)
    assert [value.name for value in copy.graph.input] == ["x"]
    assert first_output(copy, x=np.float32([2])) == 3 * 3


def test_a_default_that_does_not_fit_the_chosen_shapes_is_a_weight(converted):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 13]>
        g (float[N] x, float[N] w) => (float[N] y) <float[1] w = {2}> { y = Mul(x, w) }""")
    copy = converted(model, "--dim", "N=3")
    assert [value.name for value in copy.graph.input] == ["x"]
    assert first_output(copy, x=np.float32([1, 2, 3])).tolist() == [2, 4, 6]


def test_doc_strings_and_properties_stay_with_their_nodes_and_values(converted):
    def parts(model):
        return [*model.graph.input, *model.graph.output, *model.graph.initializer, *model.graph.node]

    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1] x) => (float[1] y) <float[1] w = {2}> { [scale] p = Mul(x, w)  y = Relu(p) }""")
    for number, part in enumerate(parts(model)):
        part.doc_string = f"part {number}"
        part.metadata_props.add(key="number", value=str(number))
    for before, after in zip(parts(model), parts(converted(model)), strict=True):
        assert after.doc_string == before.doc_string
        assert after.metadata_props == before.metadata_props


def test_large_weights_are_written_wherever_they_lie(converted):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (bool c) => (float[1001] y) {
          k = Constant<value = float {0}>()
          b = If(c) <then_branch = t () => (float[1001] p) { p = Add(inner, k) },
                     else_branch = e () => (float[1001] q) { q = Neg(k) }>
          y = Add(b, outer) }""")
    k, inner, outer = np.arange(3 * 1001, dtype=np.float32).reshape(3, 1001)
    constant, branch, _ = model.graph.node
    constant.attribute[0].t.CopyFrom(numpy_helper.from_array(k))
    helper.get_node_attr_value(branch, "then_branch").initializer.append(numpy_helper.from_array(inner, "inner"))
    model.graph.initializer.append(numpy_helper.from_array(outer, "outer"))
    assert np.array_equal(first_output(converted(model), c=np.array(True)), inner + k + outer)

import gzip
import io

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import small_models


def through_identity(nir, folder, array, contents, name="x.npy"):
    element = TensorProto.STRING if array.dtype.kind in "US" else helper.np_dtype_to_tensor_dtype(array.dtype)
    (folder / name).write_bytes(contents)
    model = small_models.identity(folder / "m.onnx", element)
    nir("run", model, "--input", f"x={folder / name}", "--outputs", folder, "--format", "npy")
    return np.load(folder / "output_0.npy")


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize(
    "code", ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", "U2"]
)
def test_npy_of_every_type_and_order(nir, tmp_path, code, byte_order, order):
    array = (np.arange(24).reshape(2, 3, 4) * (1 + 2j if code[0] == "c" else 1)).astype(code)
    stored = array.astype(byte_order + code, order=order)
    np.testing.assert_array_equal(through_identity(nir, tmp_path, array, npy_bytes(stored)), array, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "array", [np.array(1.5), np.zeros((0, 3)), np.array([np.nan, -np.inf]), np.array(["é名😀", ""])]
)
def test_npy_of_every_version_gzipped(nir, tmp_path, array, version):
    result = through_identity(nir, tmp_path, array, gzip.compress(npy_bytes(array, version)), "X=1.NPY.GZ")
    np.testing.assert_array_equal(result, array, strict=True)


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda file: np.savez(file, x=np.zeros(4)), "zip archive"),
        (lambda file: np.save(file, np.array([{}])), "pickled"),
        (lambda file: np.save(file, np.zeros(2, "i4,f4")), "structured"),
        (lambda file: np.save(file, np.zeros(2, "M8[s]")), "M8[s]"),
        (lambda file: file.write(npy_bytes(np.zeros(4))[:-1]), "cut short"),
        (lambda file: file.write(b"1,2,3,4\n"), "no .npy file"),
    ],
)
def test_what_is_no_tensor_says_what_it_is(nir, classifier, tmp_path, save, cause):
    with (tmp_path / "x.npy").open("wb") as file:
        save(file)
    message = nir("run", classifier, "--input", tmp_path / "x.npy", status=2).stderr
    assert cause in message
    assert "x.npy" in message


@pytest.mark.parametrize(
    ("array", "given"), [(np.zeros((1, 5), np.float32), "float32[1,5]"), (np.zeros((1, 4)), "float64[1,4]")]
)
def test_wrong_input_names_both_types(nir, classifier, tmp_path, array, given):
    np.save(tmp_path / "x.npy", array)
    message = nir("run", classifier, "--input", tmp_path / "x.npy", status=2).stderr
    assert given in message
    assert "float32[N,4]" in message


@pytest.fixture
def adder(tmp_path):
    graph = "g (float[N] a, float[N] b) => (float[N] y) { sum = Add(a, b)\n y = Neg(sum) }"
    return small_models.from_text(tmp_path / "adder.onnx", graph)


def save_inputs(folder, *lists):
    for position, values in enumerate(lists):
        onnx.save_tensor(numpy_helper.from_array(np.array(values, np.float32)), folder / f"input_{position}.pb")


def test_folders_of_test_data(nir, adder, tmp_path):
    save_inputs(tmp_path, [1, 2], [10, 20])
    nir("run", adder, "--inputs", tmp_path, "--outputs", tmp_path / "new/folder")
    written = onnx.load_tensor(tmp_path / "new/folder/output_0.pb")
    assert (written.name, numpy_helper.to_array(written).tolist()) == ("y", [-11, -22])


def test_any_value_can_be_an_output(nir, adder, tmp_path):
    save_inputs(tmp_path, [1, np.nan, np.inf], [0.5, 0, 0])
    outputs = nir.json("run", adder, "--inputs", tmp_path, "--output", "sum")["outputs"]
    assert outputs == [{"name": "sum", "dtype": "float32", "shape": [3], "values": [1.5, "NaN", "Infinity"]}]
    assert '"nothing"' in nir("run", adder, "--inputs", tmp_path, "--output", "nothing", status=2).stderr


def test_missing_and_surplus_inputs(nir, adder, tmp_path):
    assert nir("run", adder, status=2).stderr.count("has no data") == 2
    assert '"a", "b"' in nir("run", adder, "--input", "c=x.npy", status=2).stderr
    save_inputs(tmp_path, [1])
    assert "no input_1.pb" in nir("run", adder, "--inputs", tmp_path, status=2).stderr
    save_inputs(tmp_path, [1], [2], [3])
    assert "input_2.pb is one input too many" in nir("run", adder, "--inputs", tmp_path, status=2).stderr


def test_random_inputs_follow_the_seed_and_the_given_sizes(nir, adder, tmp_path):
    save_inputs(tmp_path, [0] * 500)
    first, again, other = (
        nir.json("run", adder, "--inputs", tmp_path, "--random", seed)["outputs"][0]["values"] for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(set(first)) == 500
    assert -1 <= min(first) < -0.9 < 0.9 < max(first) <= 1


def test_random_integers_cover_their_type(nir, tmp_path):
    for element, expected in (
        (TensorProto.INT8, range(-128, 128)),
        (TensorProto.UINT4, range(16)),
        (TensorProto.INT64, [0, 1]),
    ):
        model = small_models.identity(tmp_path / "m.onnx", element, [5000])
        assert set(nir.json("run", model, "--random", 1)["outputs"][0]["values"]) == set(expected)


def test_random_sequences_do_not_double_with_each_depth(nir, tmp_path):
    nested = helper.make_tensor_type_proto(TensorProto.FLOAT, [1])
    for _ in range(40):
        nested = helper.make_sequence_type_proto(nested)
    nodes = [helper.make_node("SequenceLength", ["x"], ["y"])]
    model = small_models.save(tmp_path / "m.onnx", nodes, [helper.make_value_info("x", nested)], ["y"])
    assert nir.json("run", model, "--random", 1)["outputs"][0]["values"] == [2]


def test_float64_shows_how_far_float32_strays(nir, adder, tmp_path):
    save_inputs(tmp_path, [1, 2**24], [1, 1])
    arguments = ["run", adder, "--inputs", tmp_path, "--precision", "float64"]
    (output,) = nir.json(*arguments)["outputs"]
    assert (output["dtype"], output["values"], output["deviation"]) == ("float64", [-2, -(2**24 + 1)], 1)
    assert "float32 strays by up to 1 at [1]" in nir(*arguments).stdout


def test_large_result_is_abridged(nir, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(10_000).reshape(100, 100))
    model = small_models.identity(tmp_path / "m.onnx", TensorProto.INT64)
    lines = [line.split() for line in nir("run", model, "--input", tmp_path / "x.npy").stdout.splitlines()]
    assert len(lines) == 8
    assert " ".join(lines[-2]) == "[99] 9900 9901 9902 9903 9904 … 9997 9998 9999"
    assert " ".join(lines[-1]) == "min 0, mean 4999.5, max 9999 at [99,99]"


def test_repeat_reports_times(nir, classifier):
    report = nir.json("run", classifier, "--random", 1, "--repeat", 5, "--threads", 1)
    assert report["runs"] == 5
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]


def test_faulty_and_unsupported_models_are_not_run(nir, root, tmp_path):
    assert nir("run", root / "models/broken.onnx", "--random", 1, status=1).stderr.count("error:") == 3
    model = small_models.from_text(tmp_path / "m.onnx", "g (float[2] x) => (float[2] y) { y = acme.Wobble(x) }")
    warning, error = nir("run", model, "--random", 1, status=2).stderr.splitlines()
    assert "Wobble" in warning
    assert error.startswith("error:")


def test_outputs_replace_neither_test_data_nor_an_input(nir, classifier, tmp_path):
    nir("run", classifier, "--random", 1, "--outputs", tmp_path)
    expected = (tmp_path / "output_0.pb").read_bytes()
    model = small_models.identity(tmp_path / "m.onnx", TensorProto.FLOAT)
    assert "reads" in nir("run", model, "--input", tmp_path / "output_0.pb", "--outputs", tmp_path, status=2).stderr
    onnx.save_tensor(numpy_helper.from_array(np.ones((1, 4), np.float32)), tmp_path / "input_0.pb")
    assert "test data" in nir("run", classifier, "--inputs", tmp_path, "--outputs", tmp_path, status=2).stderr
    assert (tmp_path / "output_0.pb").read_bytes() == expected

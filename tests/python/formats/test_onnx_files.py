"""The ways in which a file stores tensors, and files that are no models."""

import gzip
import os
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper


def returning(weight=None, sparse=None):
    graph = helper.make_graph(
        [helper.make_node("Identity", ["w"], ["y"])],
        "g",
        [],
        [helper.make_empty_tensor_value_info("y")],
        [weight] if weight else [],
        sparse_initializer=[sparse] if sparse else [],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)]).SerializeToString()


def field(tag, payload):
    return tag + TensorProto(raw_data=payload).SerializeToString()[1:]


def with_initializer(tensor):
    return returning() + field(b"\x3a", field(b"\x2a", tensor))  # ModelProto.graph and GraphProto.initializer


def result(nir, path):
    nir("run", path, "--outputs", path.parent / "out")
    return numpy_helper.to_array(onnx.load_tensor(path.parent / "out/output_0.pb"))


def written(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return path


def external(location, **entries):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[3], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    return returning(weight)


WEIGHTS = np.array([1, 2, 3], np.float32)


@pytest.mark.parametrize("size", [5, 20001])
@pytest.mark.parametrize("element", [n for n in range(1, 27) if n != TensorProto.STRING])
def test_raw_and_typed_fields_hold_the_same(nir, tmp_path, element, size):
    array = np.resize([1, -2, 0, -1, 4, 1, 2], size).astype(helper.tensor_dtype_to_np_dtype(element))
    for weight in (numpy_helper.from_array(array, "w"), helper.make_tensor("w", element, [size], array)):
        actual = result(nir, written(tmp_path / "m.onnx", returning(weight)))
        assert actual.tobytes() == numpy_helper.to_array(weight).tobytes()


def test_any_byte_but_zero_is_true(nir, tmp_path):
    weight = TensorProto(name="w", data_type=TensorProto.BOOL, dims=[3], raw_data=b"\0\2\xff")
    assert result(nir, written(tmp_path / "m.onnx", returning(weight))).tobytes() == b"\0\1\1"


def test_floats_in_several_runs_keep_their_order(nir, tmp_path):
    runs = [np.arange(n, dtype=np.float32) + n for n in (3, 2000, 3000)]
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[5003]).SerializeToString()
    tensor += b"".join(TensorProto(float_data=run).SerializeToString() for run in runs)
    contents = with_initializer(tensor)
    assert np.array_equal(result(nir, written(tmp_path / "m.onnx", contents)), np.concatenate(runs))


@pytest.mark.parametrize(
    ("varints", "complaint"),
    [
        (b"\1" * 1999, "holds 1999"),
        (b"\1" * 2000 + b"\x80", "damaged"),
        (b"\x80" * 10 + b"\1" * 2000, "damaged"),
    ],
    ids=["too few", "unfinished", "too long"],
)
def test_a_long_list_of_integers_is_checked_when_it_is_read(nir, tmp_path, varints, complaint):
    tensor = TensorProto(name="w", data_type=TensorProto.INT64, dims=[2000]).SerializeToString()
    contents = with_initializer(tensor + field(b"\x3a", varints))  # int64_data
    assert complaint in nir("inspect", written(tmp_path / "m.onnx", contents), status=1).stderr


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]], [1, 6], [[0, 3], [1, 2]]])
def test_sparse_weights(nir, tmp_path, indices):
    values = numpy_helper.from_array(np.array([7, 8], np.float32), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    path = written(tmp_path / "m.onnx", returning(sparse=sparse))
    if np.max(indices) in (3, 6):
        assert "lies outside" in nir("run", path, status=1).stderr
    else:
        assert result(nir, path).tolist() == [[0, 7, 0], [0, 0, 8]]


@pytest.mark.parametrize("dims", [[1 << 20, 1 << 20], [1 << 62, 4], [-1], [1] * 100, [1 << 30]])
def test_a_tensor_that_claims_too_much_is_refused(nir, tmp_path, dims):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims, raw_data=bytes(4))
    done = nir("run", written(tmp_path / "m.onnx", returning(weight)), status=None)
    assert done.returncode and '"w"' in done.stderr


def test_an_input_too_large_to_count_is_invalid_though_nothing_reads_it(nir, tmp_path):
    model = onnx.load_from_string(returning(numpy_helper.from_array(WEIGHTS, "w")))
    model.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, [1 << 40, 0, 1 << 40]))
    (found,) = nir.json("check", written(tmp_path / "m.onnx", model.SerializeToString()), status=1)["models"]
    assert (found["status"], found["diagnostics"][0]["code"]) == ("invalid", "shape-mismatch")


def test_external_data_at_an_odd_offset(nir, tmp_path):
    written(tmp_path / "sub/w.bin", b"x" + WEIGHTS.tobytes() + b"more")
    assert np.array_equal(result(nir, written(tmp_path / "m.onnx", external("./sub/w.bin", offset=1))), WEIGHTS)


def test_a_cache_of_links_into_one_folder_of_blobs(nir, tmp_path):
    snapshot = tmp_path / "snapshots/abc/onnx"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to(written(tmp_path / "blobs/1", external("model.onnx_data")))
    (snapshot / "model.onnx_data").symlink_to(written(tmp_path / "blobs/2", WEIGHTS.tobytes()))
    assert np.array_equal(result(nir, snapshot / "model.onnx"), WEIGHTS)


def test_external_data_that_is_not_where_it_may_be(nir, tmp_path):
    outside, folder = written(tmp_path / "model-secrets/w.bin", WEIGHTS.tobytes()), tmp_path / "model"
    written(folder / "w.bin", WEIGHTS.tobytes())
    (folder / "link").symlink_to(outside)
    os.mkfifo(folder / "pipe")
    for contents, complaint in [
        (external("../model-secrets/w.bin"), "must lie under"),
        (external(outside), "must lie under"),
        (external("link"), "leads out of"),
        (external("pipe"), "not a regular file"),
        (external("absent"), "No such file"),
        (external("w.bin", offset=4), "has only 12 bytes"),
        (external("w.bin", offset=2**64 - 1), "has only 12 bytes"),
        (external("w.bin", offset=-1), "must be a number"),
        (external("w.bin", length=8), "takes 12 bytes"),
    ]:
        assert complaint in nir("run", written(folder / "m.onnx", contents), status=1).stderr


def test_gzip(nir, tmp_path):
    contents = gzip.compress(returning(numpy_helper.from_array(WEIGHTS, "w")))
    assert np.array_equal(result(nir, written(tmp_path / "m.onnx.gz", contents)), WEIGHTS)


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html></html>", "web page"),
        (b"PK\3\4" + bytes(40), "zip archive"),
        (returning(numpy_helper.from_array(np.ones(5000), "w"))[:9000], "cut short"),
        (numpy_helper.from_array(WEIGHTS).SerializeToString(), "without a graph"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_says_what_it_is(nir, tmp_path, contents, complaint):
    assert complaint in nir("inspect", written(tmp_path / "m.onnx", contents), status=2).stderr


def test_damaged_models_end_without_a_signal(nir, root, tmp_path):
    generator = random.Random(0)
    originals = [path.read_bytes() for path in sorted((root / "models").glob("*.onnx"))]
    for _ in range(150):
        damaged = bytearray(generator.choice(originals))
        damaged[generator.randrange(min(len(damaged), 1000))] = generator.randrange(256)
        nir("convert", written(tmp_path / "m.onnx", damaged), tmp_path / "m.onnxtxt", status=None, errors="replace")

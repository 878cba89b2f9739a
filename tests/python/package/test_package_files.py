"""A loaded model does not depend on its files."""

import gzip

import numpy as np
import onnx
import pytest

import nir_onnx
from support import zoo


@pytest.mark.parametrize("external", [False, True])
def test_a_loaded_model_outlives_its_file(tmp_path, external):
    model = zoo.model("g (float[65536] x) => (float[65536] y) { y = Add(x, w) }", w=np.ones(65536, np.float32))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=external, location="weights")
    loaded = nir_onnx.load(tmp_path / "model.onnx")
    for file in tmp_path.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    assert nir_onnx.run(loaded, np.zeros(65536, np.float32))["y"].min() == 1


def test_gzipped_bytes_load_as_a_gzipped_file_does():
    model = zoo.model("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    loaded = nir_onnx.load(gzip.compress(model.SerializeToString()))
    assert nir_onnx.run(loaded, np.float32([1, -2]))["y"].tolist() == [-1, 2]

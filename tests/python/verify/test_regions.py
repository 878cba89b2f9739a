"""The units of a region. Each model has two scores, `x[0]` and `x[1]`, so arithmetic gives every distance."""

from fractions import Fraction

import numpy as np
import onnx
import pytest

import nir_onnx
from nir_onnx import Around, Box, UsageError
from support import flat_files, zoo
from support.flat_files import Case, Tensor

SCALE = np.float32(1 / 255)
# The first is 9 codes ahead: a radius of 4 keeps it there, and one of 5 does not.
PIXELS = np.array([[109, 100]])
PHOTO = np.float32(PIXELS / 255)
QDQ = "g (uint8[N,2] x) => (float[N,2] y) { t = Identity(x) y = DequantizeLinear(t, s, z) }"
FLOAT = zoo.model("g (float[N,2] x) => (float[N,2] y) { y = Relu(x) }")


@pytest.fixture(params=["int8 tflite", "uint8 tflite", "converted", "uint8 qdq"])
def quantized(request, nir, tmp_path):
    """The path of a model, and the photo's codes for it."""
    if request.param == "uint8 qdq":
        onnx.save(zoo.model(QDQ, s=SCALE, z=np.uint8(0)), tmp_path / "m.onnx")
        return tmp_path / "m.onnx", np.uint8(PIXELS)
    codes, zero = (np.uint8(PIXELS), 0) if request.param == "uint8 tflite" else (np.int8(PIXELS - 128), -128)
    case = Case("RESHAPE", [Tensor(codes, SCALE, zero, is_input=True), np.int32([1, 2])], Tensor(codes, SCALE, zero))
    path = flat_files.save(tmp_path / "m.tflite", flat_files.tflite_document([case]))
    if request.param == "converted":
        nir("convert", path, path := tmp_path / "m.onnx")
    return path, codes


@pytest.fixture
def saved(tmp_path):
    def save(value):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.{'npy' if isinstance(value, np.ndarray) else 'onnx'}"
        np.save(path, value) if isinstance(value, np.ndarray) else onnx.save(value, path)
        return path

    return save


@pytest.mark.parametrize(("codes", "verdict"), [(0, "unsat"), (4, "unsat"), (4.4, "unsat"), (4.6, "sat"), (5, "sat")])
def test_a_float_point_is_in_real_units(nir, quantized, saved, codes, verdict):
    model, _ = quantized
    assert nir.json("verify", model, "--around", saved(PHOTO), "--radius", f"{codes}/255")["verdict"] == verdict
    assert nir_onnx.verify(model, Around(PHOTO, codes / 255)).verdict == verdict
    assert nir_onnx.verify_points(model, PHOTO, codes / 255)[0].verdict == verdict


def test_so_is_its_clip(nir, quantized, saved):
    model, codes = quantized
    region = "--around", saved(PHOTO), "--radius", "9/255", "--clip", "98/255:111/255"
    (witness,) = nir.json("verify", model, *region)["witness"]["inputs"].values()
    pixels = np.array(witness) - codes[0] + PIXELS[0]
    assert 100 <= pixels[0] <= pixels[1] <= 109
    (found,) = nir.json("bounds", model, *region)["outputs"]
    ends = np.array([found["lower"], found["upper"]])
    pixels = ends * 255 if ends.max() < 1 and ends.min() > 0 else ends - codes[0] + PIXELS[0]
    np.testing.assert_allclose(pixels, [[100, 98], [111, 109]], atol=1e-3)


def test_an_integer_point_is_in_codes(nir, quantized, saved):
    model, codes = quantized
    for radius, verdict in [(0, "unsat"), (4.9, "unsat"), (5, "sat")]:
        assert nir.json("verify", model, "--around", saved(codes), "--radius", radius)["verdict"] == verdict
        assert nir_onnx.verify(model, Around(codes.tolist(), radius)).verdict == verdict


def test_a_radius_below_a_code_is_refused_with_both_readings(nir, quantized, saved):
    model, codes = quantized
    region = "--around", saved(codes), "--radius", "8/255"
    labels = "--labels", saved(np.array([0]))
    for command in [["verify"], ["bounds"], ["compare", model], ["verify", *labels], ["verify", "--largest-radius"]]:
        message = nir(*command, model, *region, status=2).stderr
        assert "reaches no other code" in message and "a radius of 8 in codes" in message
    around = Around(codes, Fraction(8, 255))
    for call in [
        lambda: nir_onnx.verify(model, around),
        lambda: nir_onnx.bounds(model, around),
        lambda: nir_onnx.compare(model, model, around),
        lambda: nir_onnx.verify_points(model, codes, 8 / 255),
    ]:
        with pytest.raises(UsageError, match="reaches no other code"):
            call()


@pytest.mark.parametrize("in_codes", [True, False])
def test_the_largest_radius_is_whole_codes(nir, quantized, saved, in_codes):
    model, codes = quantized
    leads = np.array([[0, 0], [-8, 0], [40, 0]])  # The first score is 9, 1 and 49 codes ahead.
    points = (codes + leads).astype(codes.dtype) if in_codes else np.float32((PIXELS + leads) / 255)
    found = nir.json("verify", model, "--around", saved(points), "--largest-radius")["points"]
    assert [(point["proved_codes"], point["refuted_codes"]) for point in found] == [(4, 5), (0, 1), (24, 25)]
    step = 1 if in_codes else float(SCALE)
    assert (found[0]["proved_radius"], found[0]["refuted_radius"]) == (4 * step, 5 * step)
    row = nir("verify", model, "--around", saved(points), "--largest-radius").stdout.splitlines()[1]
    assert row.split()[2:] == (["4", "5"] if in_codes else ["0.01568", "(4", "codes)", "0.01961", "(5", "codes)"])
    assert nir_onnx.verify_points(model, points, None, largest_radius=True)[2].proved_codes == 24
    (limited,) = nir_onnx.verify_points(model, points[:1], 2.5 * step, largest_radius=True)
    assert (limited.verdict, limited.proved_codes) == ("unsat", 2)


def test_a_batch_in_real_units(nir, quantized, saved):
    points = saved(np.float32([[109, 100], [100, 120], [100, 101]]) / 255)
    found = nir.json(
        "verify", quantized[0], "--around", points, "--labels", saved(np.array([0, 1, 0])), "--radius", "5/255"
    )
    assert [(point["correct"], point["verdict"]) for point in found["points"]] == [
        (True, "sat"),
        (True, "unsat"),
        (False, "sat"),
    ]


def test_points_in_other_units_are_refused(nir, quantized, saved):
    model, codes = quantized
    other_sign = np.uint8(PIXELS) if codes.dtype == np.int8 else np.int8(PIXELS - 128)
    for point, message in [
        (np.float32(codes), "if they are codes"),
        (np.float32(PIXELS + 0.5), "in real units"),
        (other_sign, "give the input's own integers"),
        (np.array([[300, 0]]), "element 0 of the point is 300"),
    ]:
        assert message in nir("verify", model, "--around", saved(point), "--radius", "1", status=2).stderr


def test_a_stray_element_saturates(quantized):
    assert nir_onnx.verify(quantized[0], Around([[1.25, 0.5]], 0.4)).verdict == "sat"
    assert nir_onnx.verify(quantized[0], Around([[1.25, 0.5]], 0.3)).verdict == "unsat"


def test_a_range_of_codes_has_whole_ends(nir, quantized):
    assert "those would be the codes" in nir("bounds", quantized[0], "--range", "0:0.5", status=2).stderr
    with pytest.raises(UsageError, match="must be whole"):
        nir_onnx.bounds(quantized[0], Box(PHOTO - 0.1, PHOTO + 0.1))


def test_compared_models_take_an_integer_point_as_codes(nir, quantized, saved):
    model, codes = quantized
    for inputs in [("--around", saved(codes), "--radius", "0"), ("--input", saved(codes)), ("--input", saved(PHOTO))]:
        (outputs,) = nir.json("compare", model, model, *inputs)["first"].values()
        np.testing.assert_allclose(outputs, PHOTO[0], rtol=1e-6)


@pytest.mark.parametrize(
    ("element", "region"),
    [
        ("int32", ["--range", "0.2:0.8"]),
        ("uint8", ["--range", "300:400"]),
        ("float", ["--range", "1e39:1e40"]),
        ("float16", ["--range", "70000:80000"]),
        ("int32", ["--around", np.float32([[0.5, 0.25]]), "--radius", "0.1"]),
        ("int32", ["--around", np.int32([[1, 0]]), "--radius", "1", "--clip", "0.2:0.8"]),
    ],
)
def test_a_region_without_an_input_is_an_error(nir, saved, element, region):
    model = saved(zoo.model(f"g ({element}[1,2] x) => (float[1,2] y) {{ y = Cast<to=1>(x) }}"))
    region = [saved(word) if isinstance(word, np.ndarray) else word for word in region]
    for command in [["bounds"], ["compare", model]] + ([["verify"]] if "--around" in region else []):
        assert "[bad-region]" in nir(*command, model, *region, status=2).stderr


def test_a_box_without_an_input_is_no_proof():
    model = zoo.model("g (int32[2] x) => (float[2] y) { y = Cast<to=1>(x) }")
    with pytest.raises(UsageError, match="holds no input"):
        nir_onnx.verify(model, Box([0, 0.2], [1, 0.8]), nir_onnx.Constraints([1, 0], 5))


def test_each_of_several_inputs_has_its_own_units():
    model = zoo.model(
        "g (uint8[1] a, float[1] b) => (float[2] y) { r = DequantizeLinear(a, s) y = Concat<axis=0>(r, b) }",
        s=np.float32(0.25),
    )
    found = nir_onnx.bounds(model, Around([2.0, 1.0], 0.5))["y"]
    np.testing.assert_allclose([found.lower, found.upper], [[1.5, 0.5], [2.5, 1.5]], rtol=1e-5)


@pytest.mark.parametrize("image", [np.zeros((1, 3, 2, 4), np.uint8), np.zeros((1, 2, 4, 3), np.float32)])
def test_every_command_refuses_an_image_of_another_type_or_layout(nir, saved, image):
    model = saved(zoo.model("g (float[1,3,2,4] x) => (float[1,24] y) { y = Flatten(x) }"))
    point, batch = saved(image), saved(np.concatenate([image, image]))
    for command in [
        ["run", "--input", point],
        ["compare", model, "--input", point],
        *([name, "--around", point, "--radius", "1"] for name in ("verify", "bounds")),
        ["compare", model, "--around", point, "--radius", "1"],
        ["verify", "--around", batch, "--largest-radius"],
        ["verify", "--around", batch, "--radius", "1", "--labels", saved(np.array([0, 0]))],
    ]:
        assert "float32[1,3,2,4]" in nir(command[0], model, *command[1:], status=2).stderr
    for call in [
        lambda: nir_onnx.run(model, image),
        lambda: nir_onnx.verify(model, Around(image, 1)),
        lambda: nir_onnx.bounds(model, Around(image, 1)),
        lambda: nir_onnx.compare(model, model, Around(image, 1)),
        lambda: nir_onnx.verify_points(model, [image[0], image[0]], 1),
    ]:
        with pytest.raises(UsageError, match=r"float32\[1,3,2,4\]"):
            call()


def test_a_list_of_whole_numbers_stands_for_floats():
    assert nir_onnx.verify(FLOAT, Around([[3, 1]], 0.5)).verdict == "unsat"

"""The example compilers: their models give the right results in nir and in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest

HELLO = "++++++++[>++++[>++>+++>+++>+<<<<-]>+>+>->>+[<]<-]>>.>---.+++++++..+++.>>.<-.<.+++.------.--------.>>+.>++."


def in_onnxruntime(model, **inputs):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model).run(None, inputs)[0]


@pytest.mark.parametrize(
    ("source", "given", "printed"),
    [
        (HELLO, "", "Hello World!\n"),
        (",[.,] copies its input", "größe", "größe"),
        (",[.,]", "", ""),
        (">,[>,]<[.<]", "stressed", "desserts"),
        # Five loops deep: 2 * 2 * 2 * 2 * 4 + 1 is "A".
        ("++[>++[>++[>++[>++[>++<-]<-]<-]<-]<-]>>>>>+.", "", "A"),
        # Cells wrap, so that the loop runs 255 / 3 = 85 times; and so does the tape.
        ("-[---<+>]<.", "", "U"),
    ],
)
def test_brainfuck_prints_the_right_text(program, tmp_path, source, given, printed):
    model = tmp_path / "program.onnx"
    done = program("brainfuck")(source, model, given)
    assert done.stdout == printed
    assert "Loop" in done.stderr
    assert in_onnxruntime(model, input=np.frombuffer(given.encode(), np.uint8)).tobytes().decode() == printed


@pytest.mark.parametrize(
    ("source", "message"),
    [("+[[-]", "line 1, column 2: this '[' is never closed"), ("[]\n +]", "line 2, column 3: this ']' closes nothing")],
)
def test_brainfuck_places_an_unbalanced_bracket(program, tmp_path, source, message):
    assert message in program("brainfuck")(source, tmp_path / "program.onnx", status=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("body", "function"),
    [
        ("let h = relu(x * w) in h + h", lambda x, w: 2 * np.maximum(x * w, 0)),
        ("x - w - 1.5e0 / 2 * -x", lambda x, w: x - w + 0.75 * x),
        ("sigmoid(x) + tanh(neg(w))", lambda x, w: 1 / (1 + np.exp(-x)) - np.tanh(w)),
        ("log(sqrt(abs(x))) * exp(identity(w))", lambda x, w: np.log(np.sqrt(abs(x))) * np.exp(w)),
        ("(let x = x + 1 in x * x) - x", lambda x, w: (x + 1) ** 2 - x),
        ("x", lambda x, w: x),
        ("3", lambda x, w: np.full_like(x, 3)),
    ],
)
def test_expression_computes_its_function(program, nir, tmp_path, body, function):
    model = tmp_path / "f.onnx"
    program("expression")(f"fn f(x, w) = {body}", model)
    assert nir.json("inspect", model)["outputs"] == [{"name": "f", "dtype": "float32", "shape": ["N"]}]
    x, w = np.random.default_rng(0).normal(size=(2, 7)).astype(np.float32)
    np.testing.assert_allclose(in_onnxruntime(model, x=x, w=w), function(x, w), rtol=1e-5, atol=1e-6)

    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "w.npy", w)
    inputs = [f"--input={name}={tmp_path / name}.npy" for name in "xw"]
    nir("run", model, *inputs, "--outputs", tmp_path / "out", "--format", "npy")
    np.testing.assert_allclose(np.load(tmp_path / "out/output_0.npy"), function(x, w), rtol=1e-5, atol=1e-6)


def test_expression_shares_a_binding(program, tmp_path):
    program("expression")("fn f(x, w) = let h = relu(x * w) in h + h", tmp_path / "f.onnx")
    nodes = onnx.load(tmp_path / "f.onnx").graph.node
    assert [node.op_type for node in nodes] == ["Mul", "Relu", "Add"]
    assert nodes[2].input == ["h", "h"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("fn f(x) = x + y", 'line 1, column 15: unknown name "y"'),
        ("fn f(x) = (let h = x in h)\n  * h", 'line 2, column 5: unknown name "h"'),
        ("fn f(x) = relu(x, x)", 'line 1, column 11: "relu" takes 1 argument, but is given 2'),
        ("fn f(x) = gelu(x)", 'line 1, column 11: unknown function "gelu"'),
        ("fn f(x, x) = x", 'line 1, column 9: "x" is already defined'),
        ("fn f(x) = (x", 'line 1, column 13: expected ")", but found the end'),
        pytest.param("fn f(x) = " + "(" * 50_000, "nested more than 500 deep", id="deep"),
    ],
)
def test_expression_places_a_mistake(program, tmp_path, source, message):
    assert message in program("expression")(source, tmp_path / "f.onnx", status=1).stderr

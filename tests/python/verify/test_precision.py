"""A proof over the reals is not enough for a model whose rounding is more than ordinary noise."""

import os
import subprocess

import numpy as np
import onnxruntime
import pytest

from support.queries import write_query
from support.runtime import run
from support.small_models import from_text


def constants(**values):
    def declared(name, value):
        dims = ",".join(map(str, np.shape(value)))
        return f"float[{dims}] {name} = {{{','.join(f'{v:.9e}' for v in np.ravel(value))}}}".replace("[]", "")

    return ", ".join(declared(name, value) for name, value in values.items())


def model_of(path, weights, body, element="float"):
    return from_text(path, f"g ({element}[1,1] x) => (float[1,1] y) <{weights}> {{ {body} }}")


# Over the reals each gives x, or close to it. The number is an input at which onnxruntime is more than 0.5 away.
TRIGGER = "d = Sub(x, at)  a = Abs(d)  n = Sub(width, a)  t = Relu(n)  huge = Mul(t, gain)"
TRAPS = {
    "absorption": (constants(big=1e9), "s = Add(x, big)  y = Sub(s, big)", 1.5),
    "a narrow trigger": (
        constants(at=1.25, width=1e-6, gain=1e16),
        TRIGGER + "  s = Add(x, huge)  y = Sub(s, huge)",
        1.25,
    ),
    "underflow": (constants(e=1e-30, g=1e30), "a = Mul(x, e)  b = Mul(a, e)  c = Mul(b, g)  y = Mul(c, g)", 1.5),
    "overflow": (
        constants(g=1e30, e=1e-30, most=5),
        "a = Mul(x, g)  b = Mul(a, g)  c = Mul(b, e)  d = Mul(c, e)  y = Min(d, most)",
        1.5,
    ),
    "amplification": (
        constants(c=100, g=1e6),
        "s = Add(x, c)  t = Sub(s, c)  e = Sub(t, x)  z = Mul(e, g)  y = Add(x, z)",
        1.3,
    ),
    "amplification in steps": (
        constants(c=100, g=32),
        "s = Add(x, c)  t = Sub(s, c)  e = Sub(t, x)  a = Mul(e, g)  b = Abs(a)  c1 = Mul(b, g)  d = Relu(c1)"
        "f = Mul(d, g)  h = Abs(f)  z = Mul(h, g)  y = Add(x, z)",
        1.3,
    ),
    "a neuron that is dead over the reals": (
        constants(big=1e9, half=0.5),
        "s = Add(x, big)  t = Sub(s, big)  e = Sub(x, t)  m = Sub(e, half)  r = Relu(m)  y = Add(x, r)",
        1.5,
    ),
    "a product of errors": (
        constants(big=1e9),
        "s = Add(x, big)  t = Sub(s, big)  e = Sub(x, t)  p = Mul(e, e)  y = Add(x, p)",
        1.5,
    ),
    "a step": (
        constants(c=100, tiny=1e-7),
        "s = Add(x, c)  t = Sub(s, c)  e = Sub(t, x)  a = Abs(e)  over = Greater(a, tiny)  z = Cast<to=1>(over)"
        "y = Add(x, z)",
        1.3,
    ),
    "a flat function": (
        constants(e=1e-9, one=1, g=1e9),
        "a = Mul(x, e)  b = Exp(a)  c = Sub(b, one)  y = Mul(c, g)",
        1.5,
    ),
    "a long sum": (
        constants(w=np.full([1, 2000], 0.2), big=np.eye(1, 2000) * 1e7, first=1e7, share=1 / 400),
        "many = Mul(x, w)  terms = Add(many, big)  last = Constant<value_int=1>()  sums = CumSum(terms, last)"
        "s = ReduceMax(sums)  t = Sub(s, first)  y = Mul(t, share)",
        1.5,
    ),
    "copies of one error": (
        constants(c=100, spread=np.ones([1, 400]), back=np.full([400, 1], 2500)),
        "s = Add(x, c)  t = Sub(s, c)  e = Sub(t, x)  many = MatMul(e, spread)  r = Abs(many)  z = MatMul(r, back)"
        "y = Add(x, z)",
        1.3,
    ),
    "float16": (
        constants(g=1e4),
        "h = Cast<to=10>(x)  t = Cast<to=1>(h)  e = Sub(t, x)  z = Mul(e, g)  y = Add(x, z)",
        1.3,
    ),
    "constants": (constants(big=1e9, one=1), "s = Add(one, big)  t = Sub(s, big)  y = Mul(x, t)", 1.5),
}
STRAYS = "(or (>= Y_0 (+ X_0 0.5)) (<= Y_0 (- X_0 0.5)))"


@pytest.fixture(params=TRAPS)
def trap(request, tmp_path):
    weights, body, at = TRAPS[request.param]
    model = model_of(tmp_path / "trap.onnx", weights, body)
    seen = run(model, {"x": np.float32([[at]])}).item()
    assert abs(seen - at) > 0.5
    return model, seen


def test_a_trap_is_never_proved_harmless(nir, trap, tmp_path):
    model, query = trap[0], write_query(tmp_path / "q.vnnlib", [1], [2], 1, STRAYS)
    answer = nir.json("verify", model, query, "--timeout", 20)
    if answer["verdict"] == "sat":
        x = np.float32(answer["witness"]["inputs"]["x"]).reshape(1, 1)
        assert abs(run(model, {"x": x}) - x).item() >= 0.5
    else:
        assert answer["verdict"] == "unknown"
        assert answer["lost_precision"]["node"] in answer["reason"]


def test_the_range_of_a_trap_holds_as_it_runs(nir, trap):
    model, seen = trap
    answer = nir.json("bounds", model, "--range", "1:2")
    assert float(answer["outputs"][0]["lower"][0]) <= seen <= float(answer["outputs"][0]["upper"][0])
    assert answer["arithmetic"] == "float32" or answer["outputs"][0]["upper"] == ["Infinity"]


def test_a_trap_is_not_called_equal_to_the_clean_model(nir, trap, tmp_path):
    clean = model_of(tmp_path / "clean.onnx", constants(unused=0), "y = Identity(x)")
    done = nir("compare", trap[0], clean, "--range", "1:2", "--at-most", 0.25, "--timeout", 20, status=1)
    assert done.stdout.split()[0] in ("sat", "unknown")


@pytest.mark.parametrize("name", ["absorption", "underflow", "amplification", "constants"])
def test_the_pure_question_can_still_be_asked(nir, tmp_path, name):
    model = model_of(tmp_path / "trap.onnx", *TRAPS[name][:2])
    query = write_query(tmp_path / "q.vnnlib", [1], [2], 1, STRAYS)
    assert nir.json("verify", model, query, "--arithmetic", "real")["verdict"] == "unsat"
    (output,) = nir.json("bounds", model, "--range", "1:2", "--arithmetic", "real")["outputs"]
    assert output["lower"][0] > 0.99 and output["upper"][0] < 2.01


@pytest.mark.parametrize("threshold", [99.9, 99.5])
def test_a_step_within_rounding_of_its_jump_is_not_proved(nir, tmp_path, threshold):
    """Over the reals t is x, which is below the threshold. In float32 it is 100."""
    body = "s = Add(x, big)  t = Sub(s, big)  over = Greater(t, limit)  y = Cast<to=1>(over)"
    model = model_of(tmp_path / "m.onnx", constants(big=5e7, limit=threshold), body)
    assert run(model, {"x": np.float32([[99]])}).item() == 1
    query = write_query(tmp_path / "q.vnnlib", [90], [99], 1, "(>= Y_0 0.5)")
    assert nir.json("verify", model, query)["verdict"] == "sat"


def test_a_count_of_steps_is_proved_although_rounding_may_flip_one(nir, tmp_path):
    weights = constants(w=[[1, 1, 1, 1]], limits=[1.5, 5, 6, 7])
    body = "s = Mul(x, w)  t = Sub(s, limits)  e = Exp(t)  one = Constant<value_float=1.0>()  over = Greater(e, one)"
    model = model_of(tmp_path / "m.onnx", weights, body + "  f = Cast<to=1>(over)  y = ReduceSum(f)")
    answer = nir.json("verify", model, write_query(tmp_path / "q.vnnlib", [1], [2], 1, "(>= Y_0 1.5)"))
    assert (answer["verdict"], answer["arithmetic"]) == ("unsat", "real")


@pytest.mark.parametrize(("second", "is_proved"), [(1.5, True), (1.24, False)])
def test_a_trigger_counts_only_inside_a_region(nir, tmp_path, second, is_proved):
    model = model_of(tmp_path / "trap.onnx", *TRAPS["a narrow trigger"][:2])
    regions = f"(or (and (>= X_0 1) (<= X_0 1.1)) (and (>= X_0 {second}) (<= X_0 2)))"
    answer = nir.json("verify", model, write_query(tmp_path / "q.vnnlib", [1], [2], 1, f"(and {regions} {STRAYS})"))
    assert ((answer["verdict"], answer["arithmetic"]) == ("unsat", "real")) == is_proved
    assert is_proved or answer["verdict"] != "unsat"


def test_a_margin_that_exceeds_the_rounding_is_proved_in_float32(nir, tmp_path):
    model = model_of(tmp_path / "trap.onnx", *TRAPS["absorption"][:2])
    answer = nir.json("verify", model, write_query(tmp_path / "q.vnnlib", [1], [2], 1, "(>= Y_0 1000)"))
    assert (answer["verdict"], answer["arithmetic"]) == ("unsat", "float32")


def test_the_node_that_loses_precision_is_named(nir, tmp_path):
    body = "a = Mul(x, two)  [culprit] s = Add(a, big)  r = Relu(s)  y = Sub(r, big)"
    model = model_of(tmp_path / "m.onnx", constants(two=2, big=1e9), body)
    reason = nir.json("bounds", model, "--range", "1:2")["reason"]
    assert "precision is lost" in reason and ('"culprit"' in reason or '"y"' in reason)


def test_an_integer_input_is_no_way_around_it(nir, tmp_path):
    model = model_of(
        tmp_path / "m.onnx", constants(big=1e9), "f = Cast<to=1>(x)  s = Add(f, big)  y = Sub(s, big)", "int8"
    )
    assert (
        nir.json("verify", model, write_query(tmp_path / "q.vnnlib", [1], [9], 1, "(<= Y_0 0.5)"))["verdict"] == "sat"
    )


def test_two_networks_are_no_way_around_it(nir, tmp_path):
    trap = model_of(tmp_path / "trap.onnx", *TRAPS["absorption"][:2])
    clean = model_of(tmp_path / "clean.onnx", constants(unused=0), "y = Identity(x)")
    query = tmp_path / "q.vnnlib"
    query.write_text("""(vnnlib-version <2.0>)
        (declare-network f (declare-input a real [1,1]) (declare-output b real [1,1]))
        (declare-network g (declare-input c real [1,1]) (declare-output d real [1,1]))
        (assert (and (>= a[0,0] 1.0) (<= a[0,0] 2.0) (== a[0,0] c[0,0]) (>= (- d[0,0] b[0,0]) 0.5)))""")
    assert nir.json("verify", query, "--network", f"f={trap}", "--network", f"g={clean}")["verdict"] == "sat"


def test_a_probability_that_is_all_but_zero_has_not_lost_precision(nir, tmp_path):
    body = "s = MatMul(x, w)  y = Softmax(s)"
    model = from_text(tmp_path / "m.onnx", f"g (float[1,1] x) => (y) <{constants(w=[[-1, 1]])}> {{ {body} }}")
    query = write_query(tmp_path / "q.vnnlib", [-1], [40], 2, "(< Y_0 0)")
    assert nir.json("verify", model, query)["verdict"] == "unsat"


FUNCTIONS = {
    **dict.fromkeys(["Sigmoid", "Tanh", "Erf", "Atan", "Asinh", "Softplus", "Softsign", "Elu", "Selu", "Celu"], 30),
    **dict.fromkeys(["Gelu", 'Gelu<approximate="tanh">', "HardSwish", "Mish", "Sin", "Cos"], 30),
    **dict.fromkeys(["Exp", "Sinh", "Cosh"], 12),
    **dict.fromkeys(["Softmax", "LogSoftmax"], 20),
    "Tan": 1.5,
}
BODIES = {
    **{name: (f"y = {name}(x)", size) for name, size in FUNCTIONS.items()},
    "Log": ("a = Abs(x)  y = Log(a)", 30),
    "Pow": ("a = Abs(x)  p = Constant<value_float=2.5>()  y = Pow(a, p)", 30),
    "LayerNormalization": ("c = Constant<value_float=0.5>()  s = Add(x, c)  y = LayerNormalization(s, gain)", 3),
    "InstanceNormalization": (
        "c = Constant<value_float=0.5>()  s = Add(x, c)  y = InstanceNormalization(s, gain, gain)",
        3,
    ),
    "ReduceLogSumExp": ("last = Constant<value_ints=[2]>()  y = ReduceLogSumExp(x, last)", 20),
}


@pytest.mark.parametrize("name", BODIES)
def test_the_stated_error_of_a_function_covers_real_kernels(nir, tmp_path, name):
    body, size = BODIES[name]
    random = np.random.default_rng(len(name))
    x = np.float32(random.uniform(-size, size, [20, 8, 8]) * random.choice([1, 0.1, 0.01], [20, 8, 1]))
    model = from_text(tmp_path / "m.onnx", f"g (float[20,8,8] x) => (y) <{constants(gain=np.ones(8))}> {{ {body} }}")
    np.save(point := tmp_path / "x.npy", x)
    (found,) = nir.json("bounds", model, "--around", point, "--radius", 0, "--arithmetic", "float32")["outputs"]
    lower, upper = np.float64(found["lower"]), np.float64(found["upper"])
    ours = np.float32(nir.json("run", model, "--input", point)["outputs"][0]["values"])
    for seen in (ours, onnxruntime.InferenceSession(model).run(None, {"x": x})[0].ravel()):
        assert (lower <= seen).all() and (seen <= upper).all()
    assert np.median((upper - lower) / (1 + np.abs(ours))) < (0.2 if "Normalization" in name else 1e-4)


def test_the_competition_gets_a_witness_that_holds_in_float32(nir, root, tmp_path):
    model = model_of(tmp_path / "m.onnx", constants(unused=0), "y = Relu(x)")
    tenth = float(np.float32(0.1))

    def result(upper):
        query = write_query(tmp_path / "q.vnnlib", [0], [upper], 1, "(> Y_0 0.1)")
        script = [root / "competition/run_instance.sh", "v1", "category", model, query, tmp_path / "result", "20"]
        subprocess.run(script, check=True, env=os.environ | {"NIR_BIN": str(nir.path.parent)})
        return (tmp_path / "result").read_text().replace(")", " ").split()

    assert result(tenth) == ["unknown"]
    assert np.float32(result(0.2)[-1]) > np.float32(0.1)

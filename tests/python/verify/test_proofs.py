"""`nir verify --proof` and `nir-recheck`. The oracle for a false claim is an input that breaks it, in NumPy."""

import copy
import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import nir_onnx
from support import proofs
from support.queries import literal, write_query
from support.small_models import from_text, tensor

HOT = ["models/classifier.onnx", "models/stops_when_hot.vnnlib"]


@pytest.fixture
def recheck(program, root):
    return lambda *arguments, **options: program("nir-recheck")(*arguments, cwd=root, **options)


@pytest.fixture
def prove(nir, root, tmp_path):
    def run(*arguments, **options):
        return nir("verify", *arguments, "--proof", tmp_path / "p.proof", cwd=root, **options), tmp_path / "p.proof"

    return run


class Mlp:
    """It depends on two means of its inputs, so that a grid finds its maximum. With many, neurons are split."""

    def __init__(self, inputs, seed):
        rng = np.random.default_rng(seed)
        self.inputs = inputs
        self.weights = [rng.normal(size=shape).astype("f") for shape in [(2, 6), (6, 6), (6, 1)]]
        self.biases = [rng.normal(size=size, scale=0.3).astype("f") for size in (6, 6, 1)]

    def greatest(self):
        values = np.stack(np.meshgrid(*[np.linspace(-1, 1, 401)] * 2), axis=-1).reshape(-1, 2)
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (np.maximum(values, 0) if layer else values) @ weights + bias
        return values.max()

    def save(self, path):
        means = np.repeat(np.eye(2, dtype="f"), self.inputs // 2, axis=0) * np.float32(2 / self.inputs)
        constants = {"m": means}
        nodes = [helper.make_node("MatMul", ["x", "m"], ["h0"])]
        for i in range(3):
            constants |= {f"w{i}": self.weights[i], f"b{i}": self.biases[i]}
            nodes.append(helper.make_node("Gemm", [f"h{i}", f"w{i}", f"b{i}"], [f"z{i}"]))
            nodes.append(helper.make_node("Relu" if i < 2 else "Identity", [f"z{i}"], [f"h{i + 1}"]))
        initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
        graph = helper.make_graph(nodes, "mlp", [tensor("x", [1, self.inputs])], [tensor("h3", [1, 1])], initializers)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
        return path

    def query(self, path, threshold):
        return write_query(path, [-1] * self.inputs, [1] * self.inputs, 1, f"(>= Y_0 {literal(threshold)})")


def pick(proof, rng, fits):
    items = [item for item in proofs.walk(proof) if fits(item)]
    return rng.choice(items) if items else None


def drop_a_leaf(proof, rng):
    if tree := pick(proof, rng, lambda item: isinstance(item, proofs.Tree) and len(item) == 5):
        tree[:] = rng.choice([tree[3], tree[4], tree[:4]])
    else:
        pick(proof, rng, lambda item: isinstance(item, proofs.Block) and item).clear()


def changer(role, change):
    def mutate(proof, rng):
        if real := pick(proof, rng, lambda item: isinstance(item, proofs.Real) and item.role == role):
            real.value = change(real.value, rng)

    return mutate


MUTATIONS = [
    drop_a_leaf,
    changer("split", lambda value, rng: value + rng.uniform(-1, 1)),
    changer("bound", lambda value, rng: value + 10 ** rng.uniform(-4, 2)),
    changer("weight", lambda value, rng: value * rng.choice([-1, 0, 2, 1e6, 1e307 / max(1, abs(value))])),
]


@pytest.mark.parametrize("inputs", [2, 256])
@pytest.mark.parametrize("seed", range(3))
def test_no_mutation_proves_a_false_claim(prove, recheck, tmp_path, inputs, seed):
    mlp, rng = Mlp(inputs, seed), random.Random(seed)
    model, greatest = mlp.save(tmp_path / "mlp.onnx"), mlp.greatest()
    true, false = (
        mlp.query(tmp_path / "true.vnnlib", greatest + 0.05),
        mlp.query(tmp_path / "false.vnnlib", greatest - 1e-4),
    )
    _, path = prove(model, true)
    proof = proofs.Parser(path, constraints=1).proof()
    assert proofs.zstd(path.read_bytes(), "-d") == b"nirproof" + proofs.encode(proof)
    assert recheck(model, true, path).stdout == "valid\n"
    assert recheck(model, false, path, status=1).stdout.startswith("invalid\nat byte ")

    while mlp.greatest() < greatest + 0.0501:
        mlp.weights[-1][rng.randrange(6)] += 0.01
    changed = mlp.save(tmp_path / "changed.onnx")
    recheck(changed, true, path, status=1)

    for mutate in MUTATIONS * 5:
        mutant = copy.deepcopy(proof)
        for _ in range(rng.choice([1, 1, 5])):
            if any(isinstance(item, proofs.Block) and item for item in mutant):
                mutate(mutant, rng)
        for claim in [(model, false), (changed, true)]:
            done = recheck(*claim, proofs.write(tmp_path / "mutant.proof", mutant), status=None)
            assert done.returncode != 0
            assert not done.stdout.startswith("valid")


@pytest.mark.parametrize("inputs", [2, 256])
def test_a_bound_that_is_too_narrow_is_named(prove, recheck, tmp_path, inputs):
    mlp = Mlp(inputs, 0)
    problem = mlp.save(tmp_path / "mlp.onnx"), mlp.query(tmp_path / "true.vnnlib", mlp.greatest() + 0.05)
    _, path = prove(*problem)
    proof = proofs.Parser(path, constraints=1).proof()
    # The first layer's bounds are reached, at corners of the box.
    first = next(item for item in proofs.walk(proof) if isinstance(item, proofs.Real))
    first.value += 0.01
    assert "is claimed to be at least" in recheck(*problem, proofs.write(path, proof), status=1).stdout


def forge(path, neurons, steps):
    return proofs.write(path, [1, neurons, 1, proofs.Block(steps)])


def leaf(weight, *multipliers):
    """A lemma that refutes the only case. Each multiplier comes with the step from the last neuron."""
    pairs = [[2 * step, proofs.Real(value, "weight")] for step, value in multipliers]
    return [proofs.LEMMA, 1, 0, 1, proofs.Real(weight, "weight"), len(pairs), pairs]


@pytest.mark.parametrize(
    ("operator", "upper", "bad", "steps"),
    [
        # At x = 100, both terms of the bracket overflow.
        ("Relu", 100, "(<= (- Y_0 (* 2 X_0)) -1)", leaf(1e307, (1, 2e307))),
        # At x = 0.1, a coefficient that no double is near.
        ("Neg", 0.1, "(<= (* 1e400 Y_0) -1e308)", leaf(2.0**-1000)),
        # At x = 2.5e-325, between zero and the least double.
        ("Sqrt", 1e-320, "(>= (- Y_0 (* 1e162 X_0)) 1e-163)", leaf(1.0, (1, -1e162))),
    ],
)
def test_forged_leaves_at_the_limits_of_float64(recheck, nir, tmp_path, operator, upper, bad, steps):
    model = from_text(tmp_path / "m.onnx", f"g (double[1] x) => (double[1] y) {{ y = {operator}(x) }}")
    query = tmp_path / "q.vnnlib"
    query.write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real) "
        f"(assert (>= X_0 0)) (assert (<= X_0 {upper})) (assert {bad})"
    )
    assert "is not positive" in recheck(model, query, forge(tmp_path / "p", 3, steps), status=1).stdout
    assert not nir("verify", model, query, "--timeout", 2, status=None).stdout.startswith("unsat")


CLOSE = [[proofs.IMPLY, []], [proofs.CLIP, []]]


@pytest.mark.parametrize("split", [[proofs.SPLIT_CASES, 0], [proofs.SPLIT_NEURON, 1, proofs.Real(0.5, "split")]])
@pytest.mark.parametrize(("first", "second"), [(CLOSE, CLOSE), (CLOSE, []), ([], CLOSE)])
def test_both_parts_of_a_split_must_be_closed(recheck, tmp_path, split, first, second):
    model = from_text(tmp_path / "m.onnx", "g (double[1] x) => (double[1] y) { y = Neg(x) }")
    query = write_query(tmp_path / "q.vnnlib", [-1], [1], 1, "(or (>= Y_0 3) (<= Y_0 -3))")
    proof = proofs.write(tmp_path / "p", [1, 3, 2, proofs.Block([*split, proofs.Block(first), second])])
    is_whole = bool(first and second)
    assert recheck(model, query, proof, status=int(not is_whole)).stdout.startswith("valid" if is_whole else "invalid")


def test_damaged_files_get_a_message(prove, recheck, tmp_path):
    _, path = prove(*HOT)
    whole = path.read_bytes()
    plain = proofs.zstd(whole, "-d")
    header = proofs.Parser(path, constraints=1).proof()[:2]
    deep = []
    for _ in range(3000):
        deep = list(proofs.encode([proofs.SPLIT, 0, proofs.Real(7.0, "split"), len(deep)])) + deep
    for data, status, message in [
        (b"", 2, "ends too soon"),
        (b"(assert true)", 2, "damaged, or of another kind"),
        (whole[:-9], 2, "cut short"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), 2, "damaged"),
        (proofs.zstd(b"no proof at all"), 2, "no proof of nir"),
        (proofs.zstd(b"nirproof\2"), 2, "has version 2"),
        (proofs.zstd(plain + b"\0"), 1, "goes on after"),
        (proofs.zstd(b"nirproof" + proofs.encode(header)), 1, "ends before"),
        (proofs.zstd(b"nirproof" + proofs.encode([header, 2, 0])), 1, "a case is open"),
        (proofs.zstd(b"nirproof" + proofs.encode([header, 2, 2**62, proofs.BOUNDS, 1, 0, 2**62])), 2, "ends too soon"),
        (proofs.zstd(b"nirproof" + proofs.encode([header, 2, len(deep)]) + bytes(deep)), 2, "too deep"),
    ]:
        path.write_bytes(data)
        done = recheck(*HOT, path, status=status)
        assert message in done.stdout + done.stderr
    assert "No such file" in recheck(*HOT, tmp_path / "missing", status=2).stderr
    assert "folder" in recheck(*HOT, tmp_path, status=2).stderr
    assert (
        "another number of neurons"
        in recheck("models/classifier.onnx", "models/hotter_still_stops.vnnlib", prove(*HOT)[1], status=1).stdout
    )


def test_around_a_point_it_writes_the_query_too(prove, recheck, root):
    _, path = prove(
        "models/convnet.onnx", "--around", "models/vertical_stroke.npy", "--radius", "2/255", "--clip", "0:1"
    )
    assert recheck("models/convnet.onnx", f"{path}.vnnlib", path).stdout == "valid\n"
    [region] = nir_onnx.read_query(f"{path}.vnnlib").regions
    point = np.load(root / "models/vertical_stroke.npy").ravel().astype(float)
    np.testing.assert_allclose(region.box.lower, np.clip(point - 2 / 255, 0, 1), atol=1e-15)
    np.testing.assert_allclose(region.box.upper, np.clip(point + 2 / 255, 0, 1), atol=1e-15)


def test_a_proof_after_lost_precision_derives_all_of_its_bounds(prove, recheck, tmp_path):
    rng = np.random.default_rng(1)
    constants, nodes, sizes = {"offset": np.float32([[4000]])}, [], [4, 30, 30, 30, 30, 1]
    for i in range(5):
        constants[f"w{i}"] = (rng.normal(size=sizes[i : i + 2]) / np.sqrt(sizes[i])).astype("f")
        constants[f"b{i}"] = (rng.normal(size=sizes[i + 1]) * 0.1).astype("f")
        nodes.append(helper.make_node("Gemm", [f"h{i}", f"w{i}", f"b{i}"], [f"z{i}"]))
        nodes.append(helper.make_node("Relu" if i < 4 else "Identity", [f"z{i}"], [f"h{i + 1}"]))
    nodes += [helper.make_node("Add", ["h5", "offset"], ["far"]), helper.make_node("Sub", ["far", "offset"], ["y"])]
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "offset", [tensor("h0", [1, 4])], [tensor("y", [1, 1])], initializers)
    model, query = tmp_path / "m.onnx", tmp_path / "q.vnnlib"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), model)
    box = [f"(declare-const X_{i} Real) (assert (>= X_{i} -0.5)) (assert (<= X_{i} 0.5))" for i in range(4)]
    query.write_text("\n".join([*box, "(declare-const Y_0 Real) (assert (>= Y_0 -0.002))"]))
    result, proof = prove(model, query, "--threads", 1)
    assert result.stdout == "unsat\n"
    assert recheck(model, query, proof).stdout.startswith("valid")


def test_two_runs_of_one_network(prove, recheck):
    problem = "models/classifier.onnx", "models/hotter_still_stops.vnnlib"
    assert recheck(*problem, prove(*problem)[1]).stdout == "valid\n"


@pytest.mark.parametrize(
    ("ending", "outputs", "bad"),
    [
        ("Softmax(z)", 2, "(>= Y_1 Y_0)"),
        ("Softmax(z)", 2, "(>= Y_1 0.45)"),
        ("ArgMax<axis = 1>(z)", 1, "(>= Y_0 1)"),
        ("Sigmoid(z)", 2, "(<= (* Y_0 Y_0) 0.3)"),
    ],
)
def test_final_layers_and_products(prove, recheck, tmp_path, ending, outputs, bad):
    """The first score is at least 0.5, and the second at most 0."""
    result = "int64[1, 1]" if outputs == 1 else "float[1, 2]"
    graph = f"""g (float[1, 2] x) => ({result} y) <float[2] s = {{1, -1}}, float[2] b = {{0.5, 0}}> {{
        r = Relu(x)  t = Mul(r, s)  z = Add(t, b)  y = {ending} }}"""
    problem = from_text(tmp_path / "m.onnx", graph), write_query(tmp_path / "q.vnnlib", [-1, -1], [1, 1], outputs, bad)
    assert recheck(*problem, prove(*problem)[1]).stdout == "valid\n"


@pytest.mark.parametrize(
    ("arguments", "verdict", "reason"),
    [
        (["models/classifier.onnx", "models/stops_at_the_limit.vnnlib"], "sat", "only unsat has a proof"),
        ([*HOT, "--arithmetic", "float32"], "unsat", "this proof is in float32 arithmetic"),
        (["models/classifier_int8.onnx", HOT[1]], "unsat", "this proof is in quantized arithmetic"),
    ],
)
def test_it_says_why_there_is_no_file(prove, tmp_path, arguments, verdict, reason):
    done, _ = prove(*arguments, status=2)
    assert done.stdout.splitlines()[0] == verdict
    assert reason in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_it_replaces_only_a_proof(nir, root, tmp_path):
    for _ in range(2):
        nir("verify", *HOT, "--proof", tmp_path / "any name", cwd=root)
    (tmp_path / "notes.txt").write_text("keep")
    assert "would replace" in nir("verify", *HOT, "--proof", tmp_path / "notes.txt", cwd=root, status=2).stderr
    assert (tmp_path / "notes.txt").read_text() == "keep"


def test_python_writes_one_too(recheck, root, tmp_path):
    result = nir_onnx.verify(*(root / name for name in HOT), proof=tmp_path / "p.proof")
    assert (result.verdict, result.why_no_proof) == ("unsat", None)
    assert recheck(*HOT, tmp_path / "p.proof").stdout == "valid\n"
    assert (
        "is sat"
        in nir_onnx.verify(root / HOT[0], root / "models/stops_at_the_limit.vnnlib", proof=tmp_path / "q").why_no_proof
    )
    assert not (tmp_path / "q").exists()


def test_python_writes_a_query_of_arrays_beside_its_proof(recheck, root, tmp_path):
    hot = nir_onnx.Box(lower=[0.85, 0, 0, 0], upper=[1, 1, 1, 1])
    prefers_running = nir_onnx.Constraints(a=[[-1, 0, 1], [0.1, -2.5, 0]], b=[0, 1000])
    for verify in (
        lambda *rest, **options: nir_onnx.verify(root / HOT[0], *rest, **options),
        nir_onnx.Verifier(root / HOT[0]).verify,
    ):
        assert verify(hot, prefers_running, proof=tmp_path / "p").verdict == "unsat"
        assert recheck(HOT[0], tmp_path / "p.vnnlib", tmp_path / "p").stdout == "valid\n"


def test_python_says_that_a_ball_has_no_proof_file(root, tmp_path):
    with pytest.raises(nir_onnx.Error, match="no proof file"):
        nir_onnx.verify(root / HOT[0], nir_onnx.Around([0.9, 0, 0, 0], 0.01, norm=2), proof=tmp_path / "p")


def test_the_checker_names_each_fault_with_its_code(prove, recheck):
    _, proof = prove(*HOT)
    lines = recheck("models/broken.onnx", HOT[1], proof, status=2).stderr.splitlines()
    assert [line.split()[-1] for line in lines] == ["[shape-mismatch]", "[type-mismatch]", "[undefined-value]"]
    assert all(line.startswith("error: ") for line in lines)

"""Reads and writes proofs of ReLU networks, from docs/reference/proofs.md alone."""

import io
import math
import subprocess
from dataclasses import dataclass

UPDATE, BOUNDS, SLOPES, IMPLY, COMBINE, CLIP, CUTS, LEMMA, SPLIT, SPLIT_NEURON, SPLIT_CASES = range(11)


@dataclass
class Real:
    value: float
    role: str


class Block(list):
    """Written after its size."""


class Leaf(list):
    pass


class Tree(list):
    """A split of a neuron: its tag, neuron, point and two sides."""


def zstd(data, *flags):
    return subprocess.run(["zstd", "-q", *flags], input=data, stdout=subprocess.PIPE, check=True).stdout


class Parser:
    """Gives nested lists of naturals and reals. Every case must have this many constraints."""

    def __init__(self, path, constraints):
        self.data = zstd(path.read_bytes(), "-d")
        self.stream = io.BytesIO(self.data)
        self.constraints = constraints

    def proof(self):
        assert self.stream.read(8) == b"nirproof"
        items = self.naturals(2)
        while self.stream.tell() < len(self.data):
            items += [self.natural(), Block(self.steps(self.natural()))]
        return items

    def natural(self):
        value = shift = 0
        while True:
            [byte] = self.stream.read(1)
            value, shift = value | (byte & 127) << shift, shift + 7
            if byte < 128:
                return value

    def naturals(self, count):
        return [self.natural() for _ in range(count)]

    def counted(self, read):
        count = self.natural()
        return [count, *(read() for _ in range(count))]

    def integer(self):
        value = self.natural()
        return -(value + 1) // 2 if value % 2 else value // 2

    def real(self, role):
        significand = self.integer()
        return Real(math.ldexp(significand, self.integer()) if significand else 0.0, role)

    def weights(self, count):
        return [self.real("weight") for _ in range(count)]

    def rational(self):
        return [self.counted(self.natural), self.counted(self.natural)]

    def entry(self):
        code = self.natural()
        return [code, *(self.real("bound") for end in (code % 3, code // 3 % 3) if end)]

    def tree(self, constraints):
        tag = self.natural()
        if tag == 0:
            return Tree([tag, self.natural(), self.real("split"), self.tree(constraints), self.tree(constraints)])
        if tag == 1:
            return Leaf([tag, self.weights(constraints), self.counted(lambda: [self.natural(), self.real("weight")])])
        weights = [self.rational() for _ in range(constraints)]
        return Leaf(
            [tag, weights, self.counted(self.rational), self.counted(lambda: [self.natural(), self.rational()])]
        )

    def lemma(self):
        case, kind = self.naturals(2)
        claim = [self.natural(), self.real("bound")] if kind else []
        return [case, kind, claim, self.tree(self.constraints if case else 0)]

    def steps(self, size):
        end = self.stream.tell() + size

        def halves():
            return [Block(self.steps(self.natural())), self.steps(end - self.stream.tell())]

        readers = {
            BOUNDS: lambda: [self.naturals(2), self.counted(self.entry)],
            COMBINE: lambda: [self.natural(), self.weights(self.constraints)],
            CUTS: lambda: self.counted(self.natural),
            LEMMA: self.lemma,
            SPLIT: lambda: [self.natural(), self.real("split"), *halves()],
            SPLIT_NEURON: lambda: [self.natural(), self.real("split"), *halves()],
            SPLIT_CASES: lambda: [self.natural(), *halves()],
        }
        steps = []
        while self.stream.tell() < end:
            tag = self.natural()
            steps.append([tag, readers.get(tag, list)()])
        return steps


def encode(item):
    if isinstance(item, Real):
        numerator, denominator = item.value.as_integer_ratio()
        zeros = (numerator & -numerator).bit_length() - 1
        pair = [numerator >> zeros, zeros + 1 - denominator.bit_length()] if numerator else [0]
        return encode([2 * n if n >= 0 else -2 * n - 1 for n in pair])
    if isinstance(item, int):
        return bytes([item]) if item < 128 else bytes([item & 127 | 128]) + encode(item >> 7)
    data = b"".join(map(encode, item))
    return encode(len(data)) + data if isinstance(item, Block) else data


def write(path, proof):
    path.write_bytes(zstd(b"nirproof" + encode(proof)))
    return path


def walk(item):
    yield item
    for part in item if isinstance(item, list) else ():
        yield from walk(part)

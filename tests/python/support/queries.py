"""Writes VNN-LIB whose numbers are exactly the given floats."""


def literal(value):
    return f"{value:.160f}".rstrip("0") + "0"


def write_query(path, lower, upper, outputs, behaviour):
    names = [f"X_{i}" for i in range(len(lower))] + [f"Y_{i}" for i in range(outputs)]
    lines = [f"(declare-const {name} Real)" for name in names]
    for i, (low, high) in enumerate(zip(lower, upper, strict=True)):
        lines.append(f"(assert (and (>= X_{i} {literal(low)}) (<= X_{i} {literal(high)})))")
    path.write_text("\n".join([*lines, f"(assert {behaviour})"]))
    return path

"""Prints Lua that checks the element-wise operations on edge values, with NumPy's results."""

import itertools
import operator

import numpy as np

np.seterr(all="ignore")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
MIXED = [("uint8", "int8"), ("uint32", "int32"), ("int64", "uint64"), ("int64", "float64"), ("int32", "float32")]
MIXED += [("bool", "int16"), ("uint8", "float16"), ("float16", "float64")]


def edge_values(dtype):
    if dtype == "bool":
        return [False, True]
    if dtype in FLOATS:
        return [0.0, -0.0, 0.1, 1, -1, 2.5, -3.5, 7, 1000, float(np.finfo(dtype).max), np.inf, -np.inf, np.nan]
    limits = np.iinfo(dtype)
    return [n for n in (0, 1, -1, 3, -7, 31, 32, 64, limits.min, limits.max, limits.max - 1) if n >= limits.min]


def lua(values):
    text = "".join(f"\\{byte}" for byte in values.tobytes())
    return f'frombytes("{text}", "{values.dtype.name}", {{ {", ".join(map(str, values.shape))} }})'


def check(a, b, dtype, results, tolerance=0):
    expected = np.array([np.asarray(values).astype(dtype) for values in results.values()])
    tolerances = ", ".join([str(tolerance)] * len(results))
    print(f'check("{", ".join(results)}", {lua(a)}, {lua(b)}, {lua(expected)}, {{ {tolerances} }})')


def check_pair(left, right):
    pairs = list(itertools.product(edge_values(left), edge_values(right)))
    a, b = (np.array([pair[i] for pair in pairs], dtype) for i, dtype in enumerate((left, right)))
    common = np.promote_types(left, right)
    wide = np.dtype("int32") if common.kind != "f" and common.itemsize < 4 else common
    x, y = a.astype(wide), b.astype(wide)

    # Python compares its own integers and floats exactly.
    results = {
        f"a:{name}(b)": list(map(getattr(operator, name), a.tolist(), b.tolist()))
        for name in ("lt", "le", "gt", "ge", "eq", "ne")
    }
    results |= {"a % b": x % y, "a // b": x // y}
    results |= {"gpu.minimum(a, b)": np.minimum(x, y), "gpu.maximum(a, b)": np.maximum(x, y)}
    if common.kind != "f":
        results |= {"a & b": a & b, "a | b": a | b, "a ~ b": a ^ b, "~a": ~a, "a >> b": x >> y}
    if common.kind != "f" and common == wide:
        results["a << b"] = x << y
    check(a, b, wide, results)


def check_functions(dtype):
    a = np.array(edge_values(dtype), dtype)
    real = dtype if dtype in FLOATS else "float32" if a.itemsize < 4 else "float64"
    x = a.astype(real).astype("float64")
    results = {f"gpu.{name}(a)": getattr(np, name)(x) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")}
    results |= {f"gpu.{name}(a)": getattr(np, name)(x) for name in ("floor", "ceil", "round", "isnan")}
    results["gpu.abs(a)"] = abs(x if a.itemsize < 4 else a)
    check(a, a, real, results, 2 * np.finfo(real).eps)


for name in ["bool"] + INTEGERS + FLOATS:
    check_pair(name, name)
    check_functions(name)
for names in MIXED:
    check_pair(*names)

"""Prints random chains of views, writes and operations as Lua, with NumPy's result after each step.

    chains.py SEED CHAINS OPERATIONS

An operation needs a kernel for its dtypes, so only OPERATIONS of the chains have any. Chains are
separated by a blank line, and test_chains.lua defines the functions that they call.
"""

import random
import sys

import numpy as np

np.seterr(all="ignore")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
PLAIN = ["bool"] + INTEGERS + FLOATS
# NumPy lacks these three, so they are held as their bits.
AS_BITS = {"bfloat16": "u2", "float8_e4m3": "u1", "float8_e5m2": "u1"}
FIELDS = {
    "complex64": ("float32", ["re", "im"]),
    "complex128": ("float64", ["re", "im"]),
    "uchar3": ("uint8", ["x", "y", "z"]),
    "float3": ("float32", ["x", "y", "z"]),
    "int4": ("int32", ["x", "y", "z", "w"]),
}
DTYPES = PLAIN + list(AS_BITS) + list(FIELDS)
EXTENTS = [0] + [1, 2, 3, 3, 4, 5, 7] * 4


def numpy_dtype(dtype):
    if dtype in FIELDS:
        part, names = FIELDS[dtype]
        return np.dtype([(name, part) for name in names])
    return np.dtype(AS_BITS.get(dtype, dtype))


def random_values(dtype, shape):
    values = np.zeros(shape, numpy_dtype(dtype))
    if dtype in FIELDS:
        part, names = FIELDS[dtype]
        for name in names:
            values[name] = random_values(part, shape)
        return values
    if dtype == "bool":
        pool = [False, True]
    elif dtype in FLOATS:
        pool = list(range(-20, 21)) + [0.5, -2.25, -0.0, np.nan, np.inf, -np.inf]
    elif dtype in AS_BITS:
        pool = range(1 << 8 * values.itemsize)
    else:
        limits = np.iinfo(dtype)
        pool = list(range(max(limits.min, -20), 41)) + [limits.min, limits.max]
    values.flat = np.array(random.choices(pool, k=values.size), values.dtype)
    return values


def lua(value):
    if isinstance(value, bytes):
        return '"' + "".join(f"\\{byte}" for byte in value) + '"'
    if isinstance(value, (list, tuple)):
        return "{ " + ", ".join(map(lua, value)) + " }"
    if isinstance(value, bool):
        return str(value).lower()
    return f'"{value}"' if isinstance(value, str) else str(value)


class Array:
    """A Lua variable, and what NumPy has for it. `base` is the array that owns the memory."""

    count = 0

    def __init__(self, code, dtype, values, base=None):
        Array.count += 1
        self.name, self.dtype, self.values, self.base = f"v{Array.count}", dtype, values, base or self
        print(f"{self.name} = {code}")

    def __str__(self):
        return self.name

    def expect(self, function="expect"):
        values = self.values
        print(f"{function}({self}, {lua(self.dtype)}, {lua(values.shape)}, {lua(values.tobytes())})")
        return self

    def view(self, code, values, dtype=None):
        view = Array(f"{self}{code}", dtype or self.dtype, values, self.base).expect()
        strides = [s if values.size and n > 1 else False for s, n in zip(values.strides, values.shape)]
        print(f"expect_layout({view}, {lua(values.flags.c_contiguous)}, {lua(strides)})")
        return view


def new_array(dtype, shape):
    values = random_values(dtype, shape)
    return Array(f"gpu.frombytes({lua(values.tobytes())}, {lua(dtype)}, {lua(shape)})", dtype, values)


def copy_of(code, dtype, values):
    return Array(code, dtype, np.array(values, numpy_dtype(dtype), order="C")).expect()


def result_of(code, dtype, values):
    return Array(code, dtype, np.array(values, numpy_dtype(dtype), order="C")).expect("expect_values")


def refuses(statement, cause):
    print(f"raises(function() {statement} end, {lua(cause)})")


# Views. Each step returns a new array, or None if it does not suit the given one.


def random_range(length, count=None):
    """Returns a range of `count` positions as gpulua's list, and as NumPy's slice."""
    if count is None:
        count = random.randint(1 if length and random.random() < 0.95 else 0, length)
    if not count:
        return [1, 0], slice(0, 0)
    step = random.randint(1, (length - 1) // (count - 1) if count > 1 else 3)
    low = random.randint(0, length - 1 - step * (count - 1))
    high = min(low + step * (count - 1) + random.randrange(step), length - 1)
    first, last, step = (low, high, step) if random.random() < 0.7 else (high, low, -step)
    ends = [end + 1 if random.random() < 0.5 else end - length for end in (first, last)]
    stop = last + 1 if step > 0 else last - 1 if last else None
    return ends + ([step] if step != 1 else []), slice(first, stop, step)


def random_index(shape):
    """Returns an index that keeps at least one axis, for gpulua and for NumPy."""
    ours, theirs = [], []
    kept = random.randrange(len(shape))
    for axis, length in enumerate(shape[: random.randint(1, len(shape))]):
        choice = random.random()
        if choice < 0.25 and length and axis != kept:
            position = random.randrange(length)
            entries = random.choice([position + 1, position - length]), position
        else:
            entries = ([], slice(None)) if choice < 0.45 else random_range(length)
        ours.append(entries[0])
        theirs.append(entries[1])
    return f"[{lua(ours)}]", tuple(theirs)


def select(a):
    code, index = random_index(a.values.shape)
    return a.view(code, a.values[index])


def row(a):
    if a.values.ndim > 1 and len(a.values):
        position = random.randrange(len(a.values))
        return a.view(f"[{position + 1}]", a.values[position])


def slice_rows(a):
    first = random.randint(0, len(a.values) // 2)
    last = random.randint(max(first, len(a.values) - 1), len(a.values))
    return a.view(f":slice({first + 1}, {last})", a.values[first:last])


def permute(a):
    order = random.sample(range(a.values.ndim), a.values.ndim)
    return a.view(f":permute {lua([axis + 1 for axis in order])}", a.values.transpose(order))


def expand(a):
    if a.values.ndim < 4:
        shape = random.choice([[], [1], [3]]) + [random.choice([1, 3]) if n == 1 else n for n in a.values.shape]
        return a.view(f":expand {lua(shape)}", np.broadcast_to(a.values, shape))


def reshape(a):
    shape, rest = [], a.values.size
    for _ in range(random.randint(0, 3)):
        shape.append(random.choice([n for n in range(1, 15) if rest % n == 0]))
        rest //= shape[-1]
    shape.insert(random.randint(0, len(shape)), rest)
    values = a.values.reshape(shape)
    if not values.size or np.may_share_memory(values, a.values):
        return a.view(f":reshape {lua(shape)}", values)
    refuses(f"{a}:reshape {lua(shape)}", "without a copy")


def field(a):
    if a.dtype in FIELDS:
        part, names = FIELDS[a.dtype]
        name = random.choice(names)
        return a.view(f":field {lua(name)}", a.values[name], part)


def reinterpret(a):
    part = FIELDS[a.dtype][0] if a.dtype in FIELDS else a.dtype
    dtype = f"uint{random.choice([8, 8 * numpy_dtype(part).itemsize])}"
    if a.dtype == "bool" or not a.values.size:
        return None
    try:
        return a.view(f":view {lua(dtype)}", a.values.view(dtype), dtype)
    except ValueError:
        refuses(f"{a}:view {lua(dtype)}", "last axis is not contiguous")


def clone(a):
    return copy_of(f"{a}:clone()", a.dtype, a.values)


def strided_array(dtype, shape):
    """Returns a view of that shape, with random strides."""
    if not shape:
        return new_array(dtype, [1])
    order = random.sample(range(len(shape)), len(shape))
    a = new_array(dtype, [shape[axis] + random.choice([0, 0, 1, 3]) for axis in order])
    ranges = [random_range(length, shape[axis]) for length, axis in zip(a.values.shape, order)]
    a = a.view(f"[{lua([ours for ours, _ in ranges])}]", a.values[tuple(theirs for _, theirs in ranges)])
    back = [int(axis) for axis in np.argsort(order)]
    return a.view(f":permute {lua([axis + 1 for axis in back])}", a.values.transpose(back))


def broadcastable(dtype, shape):
    shape = shape[random.choice([0, random.randrange(len(shape))]) :]
    return strided_array(dtype, [1 if random.random() < 0.2 else n for n in shape])


def overlapping(a, shape):
    """Returns a view of `a` in that shape, or None if it has none."""
    added = a.values.ndim - len(shape)
    if not a.values.size or any(n > length for n, length in zip(shape, a.values.shape[added:])):
        return None
    ranges = [random_range(length, n) for length, n in zip(a.values.shape[added:], shape)]
    index = (0,) * added + tuple(theirs for _, theirs in ranges)
    return a.view(f"[{lua([1] * added + [ours for ours, _ in ranges])}]", a.values[index])


def concat(a):
    axis = random.randrange(a.values.ndim)
    shape = list(a.values.shape)
    shape[axis] = random.randrange(3)
    parts = random.sample([a, strided_array(a.dtype, shape)], 2)
    values = np.concatenate([part.values for part in parts], axis)
    return copy_of(f"gpu.concat({{ {parts[0]}, {parts[1]} }}, {axis + 1})", a.dtype, values)


# Writes. Each checks all the memory that the view is a part of.


def write(a, statement, index, values):
    if a.values.flags.writeable:
        print(statement)
        a.values[index] = np.array(values)
    else:
        refuses(statement, "read-only")
    a.base.expect()


def one_element(dtype):
    """Returns a value for Lua, and the same for NumPy."""
    if dtype in FIELDS:
        parts = {name: random.randint(0, 9) for name in FIELDS[dtype][1]}
        code = ", ".join(f"{name} = {part}" for name, part in parts.items())
        return f"{{ {code} }}", np.array(tuple(parts.values()), numpy_dtype(dtype))
    if dtype in AS_BITS:
        return "2", {"bfloat16": 0x4000, "float8_e4m3": 0x40, "float8_e5m2": 0x40}[dtype]
    value = random.random() < 0.5 if dtype == "bool" else random.randint(0, 99)
    return lua(value), value


def fill(a):
    code, index = random_index(a.values.shape)
    value_code, value = one_element(a.dtype)
    write(a, random.choice([f"{a}{code} = {value_code}", f"{a}{code}:fill({value_code})"]), index, value)


def set_element(a):
    if a.values.size:
        index = tuple(map(random.randrange, a.values.shape))
        positions = [position + 1 for position in index]
        code = random.choice([f"[{lua(positions)}]", "".join(f"[{p}]" for p in positions)])
        value_code, value = one_element(a.dtype)
        write(a, f"{a}{code} = {value_code}", index, value)


def assign(a):
    code, index = random_index(a.values.shape)
    shape = a.values[index].shape
    source = (random.random() < 0.6 and overlapping(a, shape)) or broadcastable(a.dtype, shape)
    write(a, f"{a}{code} = {source}", index, source.values)


def copy_into(a):
    source = strided_array(a.dtype, random.choice([a.values.shape, [a.values.size]]))
    code = random.choice([source.name, f"{source}:string()"])
    write(a, f"{a}:copy({code})", ..., source.values.reshape(a.values.shape))


def random_mask(a):
    return strided_array("bool", a.values.shape[: random.randint(1, a.values.ndim)])


def fill_where(a):
    mask = random_mask(a)
    value_code, value = one_element(a.dtype)
    write(a, f"{a}[{mask}] = {value_code}", mask.values, value)


# Operations. The dtypes of their results follow the manual's rules, and the values are NumPy's.


def assign_where(a):
    mask = random_mask(a)
    source = broadcastable(a.dtype, a.values[mask.values].shape)
    write(a, f"{a}[{mask}] = {source}", mask.values, source.values)


def read_where(a):
    mask = random_mask(a)
    return copy_of(f"{a}[{mask}]", a.dtype, a.values[mask.values])


def take(a):
    axis = random.randrange(a.values.ndim)
    if a.values.shape[axis]:
        positions = random.choices(range(a.values.shape[axis]), k=random.randint(1, 5))
        code = f'{a}:take(gpu.array({lua([p + 1 for p in positions])}, "int64"), {axis + 1})'
        return copy_of(code, a.dtype, a.values.take(positions, axis))


def as_numbers(a):
    """Returns the values in a dtype that NumPy can compute with."""
    if a.dtype == "bfloat16":
        return (a.values.astype("u4") << 16).view("f4")
    if a.dtype == "float8_e5m2":
        return (a.values.astype("u2") << 8).view("f2")
    if a.dtype == "float8_e4m3":
        exponent, fraction = (a.values >> 3 & 15).astype(int), (a.values & 7) / 8
        size = np.where(exponent, (1 + fraction) * 2.0 ** (exponent - 7), fraction / 64)
        return np.where(a.values & 127 == 127, np.nan, np.where(a.values >> 7, -size, size))
    return a.values


def dtype_of_arithmetic(symbol, left, right):
    common = np.promote_types(left, right)
    if common.kind == "f":
        return common.name
    widest = max(np.dtype(left).itemsize, np.dtype(right).itemsize)
    if symbol == "/":
        return "float32" if widest <= 2 else "float64"
    if widest > 2:
        return common.name
    return "int64" if symbol == "*" and "uint16" in (left, right) else "int32"


def arithmetic(a):
    if a.dtype in PLAIN:
        b = broadcastable(random.choice([a.dtype, random.choice(PLAIN)]), a.values.shape)
        a, b = random.sample([a, b], 2)
        functions = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
        symbol = random.choice(list(functions))
        dtype = dtype_of_arithmetic(symbol, a.dtype, b.dtype)
        values = functions[symbol](a.values.astype(dtype), b.values.astype(dtype))
        return result_of(f"{a} {symbol} {b}", dtype, values)


def compare(a):
    if a.dtype not in FIELDS:
        b = broadcastable(a.dtype, a.values.shape)
        name = random.choice(["lt", "le", "gt", "ge", "eq", "ne"])
        return result_of(f"{a}:{name}({b})", "bool", getattr(as_numbers(a), f"__{name}__")(as_numbers(b)))


def where(a):
    if a.dtype in PLAIN:
        mask, b = broadcastable("bool", a.values.shape), broadcastable(a.dtype, a.values.shape)
        return result_of(f"gpu.where({mask}, {a}, {b})", a.dtype, np.where(mask.values, a.values, b.values))


def convert(a):
    if a.dtype not in FIELDS:
        return result_of(f'{a}:astype "float64"', "float64", as_numbers(a))


def map_in_place(a):
    if a.dtype in ("int32", "int64", "float32", "float64") and a.values.flags.writeable:
        code, index = random_index(a.values.shape)
        x = overlapping(a, a.values[index].shape)
        if x:
            y = broadcastable(a.dtype, x.values.shape)
            print(f'gpu.map("x < y ? x : y", {{ x = {x}, y = {y} }}, {{ out = {a}{code} }})')
            a.values[index] = np.where(x.values < y.values, x.values, y.values)
            a.base.expect()


def reduce(a):
    axis, keep = random.randrange(a.values.ndim), random.random() < 0.5 or a.values.ndim == 1
    name = random.choice(["sum", "min", "max", "argmax"])
    if a.dtype not in PLAIN or (name != "sum" and not a.values.shape[axis]):
        return None
    if name == "sum" and a.dtype in FLOATS:  # a sum of quarters does not depend on the order
        finite = a.values[np.isfinite(a.values)].astype("f8")
        if np.any(finite % 0.25) or np.any(abs(finite) > 1000):
            return None
    dtype = "int64" if name == "argmax" else a.dtype
    if name == "sum":
        dtype = {"uint64": "uint64", "float16": "float32"}.get(dtype, dtype if dtype in FLOATS else "int64")
    values = getattr(a.values.astype(dtype) if name == "sum" else a.values, name)(axis, keepdims=keep)
    code = f"{a}:{name}({axis + 1}, {{ keep = {lua(keep)} }})"
    result = Array(code, dtype, np.array(values + 1 if name == "argmax" else values, dtype, order="C"))
    return result.expect("expect_values" if name == "argmax" else "expect_values_but_zeros_signs")


def argsort(a):
    if a.dtype not in FIELDS:
        axis = random.randrange(a.values.ndim)
        return result_of(f"{a}:argsort({axis + 1})", "int64", as_numbers(a).argsort(axis, kind="stable") + 1)


VIEWS = [select, select, row, slice_rows, permute, permute, expand, reshape, field, reinterpret]
MOVES = [clone, concat, fill, set_element, assign, assign, copy_into, fill_where]
OPERATIONS = [arithmetic] * 4 + [reduce] * 2 + [compare, where, convert, map_in_place]
OPERATIONS += [argsort, take, read_where, assign_where]


def chain(dtype, operation):
    arrays = [new_array(dtype, random.choices(EXTENTS, k=random.randint(1, 4)))]
    steps = random.choices(VIEWS, k=2) + random.choices(VIEWS + MOVES, k=8)
    if operation:
        steps.insert(random.randint(2, 6), operation)
    for step in steps:
        made = step(random.choice(arrays[-2:]))
        arrays += [made] if made else []
    print()


def main(seed, chains, operations):
    random.seed(seed)
    for number in range(chains):
        operation = OPERATIONS[number % len(OPERATIONS)] if number < operations else None
        chain(random.choice(PLAIN * 2 + DTYPES) if operation else DTYPES[number % len(DTYPES)], operation)


main(*map(int, sys.argv[1:]))

"""The values that go in the `arguments` of a `jit_test`."""

visibility("//rules/...")

# Each element type, as an LLVM parameter.
ELEMENT_TYPES = {
    "i8": "i8 signext",
    "i16": "i16 signext",
    "i32": "i32",
    "i64": "i64",
    "u8": "i8 zeroext",
    "u16": "i16 zeroext",
    "u32": "i32",
    "u64": "i64",
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
}

_MAX_RANK = 8
_MAX_ELEMENTS = 1 << 40

def _is_number(value):
    return type(value) in ("int", "float")

def _check_fits(owner, element_type, numbers):
    bits = int(element_type.lstrip("biuf"))
    lowest = -(1 << (bits - 1)) if element_type.startswith("i") else 0
    for number in numbers:
        if not _is_number(number):
            fail("%s: %r is not a number" % (owner, number))
        if "f" not in element_type and not (type(number) == "int" and lowest <= number and number < lowest + (1 << bits)):
            fail("%s: %r does not fit %s" % (owner, number, element_type))

def _contents(owner, element_type, count, value):
    """Returns `value` as a recipe for the harness, or as `{"file": label}`."""
    if type(value) in ("string", "Label"):
        return {"file": str(native.package_relative_label(value))}
    if hasattr(value, "generator"):
        _check_fits(owner, element_type, value.bounds)
        return " ".join([value.generator] + [str(bound) for bound in value.bounds])
    if type(value) in ("list", "tuple") and len(value) != count:
        fail("%s: there are %d values for %d elements" % (owner, len(value), count))
    numbers = value if type(value) in ("list", "tuple") else [value]
    _check_fits(owner, element_type, numbers)
    return " ".join(["values"] + [str(number) for number in numbers])

def _argument(role, name, element_type, shape, fill, expected = None, tolerance = (0, 0, 0)):
    if type(name) != "string" or not name.replace("_", "a").isalnum():
        fail("jit_%s: the name must be made of letters, digits and underscores, but is %r" % (role, name))
    owner = "jit_%s `%s`" % (role, name)
    if element_type not in ELEMENT_TYPES:
        fail("%s: the type %r is not one of %s" % (owner, element_type, ", ".join(ELEMENT_TYPES.keys())))
    if type(shape) not in ("list", "tuple") or len(shape) > _MAX_RANK or any([type(n) != "int" or n < 1 for n in shape]):
        fail("%s: the shape must be a list of up to %d positive integers, but is %r" % (owner, _MAX_RANK, shape))
    count = 1
    for extent in shape:
        count *= extent
    if count > _MAX_ELEMENTS:
        fail("%s: %d elements are too many" % (owner, count))
    if not all([_is_number(limit) and 0 <= limit and limit < float("inf") for limit in tolerance]):
        fail("%s: atol, rtol and ulps must be finite and not negative, but are %r" % (owner, tolerance))
    return struct(
        role = role,
        name = name,
        type = element_type,
        shape = list(shape),
        fill = _contents(owner, element_type, count, fill),
        expected = "" if expected == None else _contents(owner, element_type, count, expected),
        tolerance = [str(limit) for limit in tolerance],
    )

def jit_input(name, type, shape, fill = 0):
    """Returns a buffer that the entry may only read.

    Args:
      name: What messages call it.
      type: `i8` to `i64`, `u8` to `u64`, `f16`, `bf16`, `f32` or `f64`.
      shape: A list of extents, in row-major order.
      fill: A number, a flat list of numbers, `jit_random()`, `jit_iota()`, or the label of a file: `.npy`,
        `.txt` with numbers between blanks, or raw little-endian elements under any other name.
    """
    return _argument("input", name, type, shape, fill)

def jit_output(name, type, shape, fill = 0, *, expected = None, atol = 0, rtol = 0, ulps = 0):
    """Returns a buffer that is checked after the call.

    An element passes if its error is at most `atol + rtol * abs(expected)`, or at most `ulps`.

    Args:
      name: What messages and metrics call it.
      type: As for `jit_input`.
      shape: As for `jit_input`.
      fill: What it holds before the call, as for `jit_input`.
      expected: What it must hold afterwards, in any form that `fill` takes. By default, what the test's
        `reference` computes.
      atol: The absolute tolerance.
      rtol: The relative tolerance.
      ulps: The tolerance in units in the last place.
    """
    return _argument("output", name, type, shape, fill, expected, (atol, rtol, ulps))

def jit_scratch(name, type, shape, fill = 0):
    """Returns a buffer that the entry may write, and that is not checked.

    Args:
      name: What messages call it.
      type: As for `jit_input`.
      shape: As for `jit_input`.
      fill: What it holds before the call, as for `jit_input`.
    """
    return _argument("scratch", name, type, shape, fill)

def jit_scalar(name, type, value):
    """Returns a number that is passed by value.

    Args:
      name: What messages call it.
      type: As for `jit_input`.
      value: The number.
    """
    if not _is_number(value):
        fail("jit_scalar `%s`: %r is not a number" % (name, value))
    return _argument("scalar", name, type, [], value)

def jit_random(seed, low = 0, high = 1):
    """Returns a `fill` of uniform values.

    Args:
      seed: A seed always gives the same values, on every machine.
      low: The least value that may occur.
      high: The greatest value that may occur.
    """
    if type(seed) != "int" or seed < 0 or seed >= 1 << 64:
        fail("jit_random: the seed must be an unsigned 64-bit integer, but is %r" % (seed,))
    if not (_is_number(low) and _is_number(high) and low <= high and high - low < float("inf")):
        fail("jit_random: %r to %r is not a finite range" % (low, high))
    return struct(generator = "random %d" % seed, bounds = [low, high])

def jit_iota():
    """Returns a `fill` in which each element is its own flat index."""
    return struct(generator = "iota", bounds = [])

ARGUMENT_ATTRS = {
    "arguments": attr.string_list(doc = "A list of `jit_input`, `jit_output`, `jit_scratch` and `jit_scalar`."),
    "argument_files": attr.label_keyed_string_dict(
        doc = "The files that `arguments` name. The macro sets this.",
        allow_files = True,
    ),
}

def argument_attributes(kind, name, arguments):
    """Returns the values of `ARGUMENT_ATTRS` for the `arguments` that the macro `kind` was given."""
    if type(arguments) != "list" or not all([hasattr(argument, "role") for argument in arguments]):
        fail("the arguments of %s `%s` must be a list of jit_input, jit_output, jit_scratch and jit_scalar" % (kind, name))
    contents = [each for argument in arguments for each in (argument.fill, argument.expected)]
    return {
        "arguments": [json.encode(argument) for argument in arguments],
        "argument_files": {each["file"]: each["file"] for each in contents if type(each) == "dict"},
    }

def argument_files(ctx):
    """Returns the files that `arguments` name, by the label that they are named with."""
    files = {}
    for target, label in ctx.attr.argument_files.items():
        found = target[DefaultInfo].files.to_list()
        if len(found) != 1:
            fail("%s is the contents of a buffer, so it must be one file, but it is %d" % (target.label, len(found)))
        files[label] = found[0]
    return files

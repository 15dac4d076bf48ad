"""How a test calls into its module: a driver in LLVM IR, and a plan for the harness.

Neither is linked into the module, so new buffers or a new tolerance compile nothing.
"""

load(":arguments.bzl", "ELEMENT_TYPES")

visibility("//rules/...")

CONVENTIONS = ["direct", "memref", "packed"]

_MAIN_DRIVER = """\
declare extern_weak i32 @main(i32, ptr)
declare i32 @jit_harness_call_main(ptr, i32, ptr)

define i32 @jit_driver(i32 %argc, ptr %argv) {
  %status = call i32 @jit_harness_call_main(ptr @main, i32 %argc, ptr %argv)
  ret i32 %status
}
"""

_ENTRY_DRIVER = """\
declare i32 @jit_harness_call_entry(ptr, ptr)

define i32 @jit_driver(i32 %argc, ptr %argv) {{
  %status = call i32 @jit_harness_call_entry(ptr @jit.entry, ptr {reference})
  ret i32 %status
}}
"""

# The harness checks the function's type before it calls this, and ignores the status of a void function.
_THUNK = """
declare extern_weak i32 @"{function}"()

define internal i32 @jit.{role}(ptr %addresses, ptr %packed) {{
{loads}  %status = call i32 @"{function}"({operands})
  ret i32 %status
}}
"""

def _strides(shape):
    strides, stride = [], 1
    for extent in reversed(shape):
        strides.insert(0, stride)
        stride *= extent
    return strides

def _operands(arguments, convention):
    """Returns the instructions that load the arguments, and the operands of the call."""
    if convention == "packed":
        return [], ["ptr %packed", "i32 {}".format(len(arguments))]
    loads, operands = [], []
    for index, argument in enumerate(arguments):
        loads.append("%slot{0} = getelementptr ptr, ptr %addresses, i32 {0}".format(index))
        loads.append("%address{0} = load ptr, ptr %slot{0}".format(index))
        address = "ptr %address{}".format(index)
        if argument["role"] == "scalar":
            parameter = ELEMENT_TYPES[argument["type"]]
            loads.append("%value{} = load {}, {}".format(index, parameter.split(" ")[0], address))
            operands.append("{} %value{}".format(parameter, index))
        elif convention == "memref":
            # MLIR passes the allocated and the aligned pointer, the offset, the sizes and the strides.
            numbers = [0] + argument["shape"] + _strides(argument["shape"])
            operands += [address, address] + ["i64 {}".format(number) for number in numbers]
        else:
            operands.append(address)
    return loads, operands

def driver_ir(functions, arguments):
    """Returns a module that defines `jit_driver`.

    Args:
      functions: (role, name, convention) for the entry and the reference. Empty to run `main`.
      arguments: The decoded `arguments` of the test.
    """
    if not functions:
        return _MAIN_DRIVER
    text = _ENTRY_DRIVER.format(reference = "@jit.reference" if len(functions) > 1 else "null")
    for role, function, convention in functions:
        loads, operands = _operands(arguments, convention)
        text += _THUNK.format(
            role = role,
            function = function,
            loads = "".join(["  " + line + "\n" for line in loads]),
            operands = ", ".join(operands),
        )
    return text

def program_driver_ir(functions, arguments):
    """Is `driver_ir`, for a program that is linked with `--wrap=main`."""
    text = driver_ir(functions, arguments)
    for name in '@"main"', "@main":
        text = text.replace(name, "@__real_main")
    return text.replace("@jit_driver(", "@__wrap_main(")

def _words(numbers):
    return " ".join([str(number) for number in numbers])

def _recipe(contents, paths):
    return "file " + paths[contents["file"]] if type(contents) == "dict" else contents

def plan_text(functions, arguments, *, global_size, repeat, paths, local_size = []):
    """Returns what harness/plan.cc reads. `paths` maps the label of each data file to its path."""
    rows = [["global_size", _words(global_size)], ["local_size", _words(local_size)], ["repeat", str(repeat)]]
    for role, function, convention in functions:
        _, operands = _operands(arguments, convention)
        rows.append([role, function, ", ".join([operand.split(" ")[0] for operand in operands])])
    for argument in arguments:
        rows.append(
            [argument["role"], argument["name"], argument["type"], _words(argument["shape"])] +
            [_recipe(argument["fill"], paths), _recipe(argument["expected"], paths)] + argument["tolerance"],
        )
    return "".join(["\t".join(row) + "\n" for row in rows])

"""Generates a long function of shallow copies."""

# A tensor is a handle from tensor_runtime.c. With memrefs passed by value, LLVM 21 takes over half
# a minute to compile this one block.
_FUNCTION = """\
!tensor = !llvm.ptr

func.func private @shallow_copy(!tensor) -> !tensor

func.func @predict(%a: !tensor, %b: !tensor) -> (!tensor, !tensor) {{
{body}  return %a0, %b0 : !tensor, !tensor
}}
"""

_COPY = "  %{0}{1} = call @shallow_copy(%{0}) : (!tensor) -> !tensor\n"

def _shallow_copies(ctx):
    body = "".join([_COPY.format(tensor, index) for index in range(ctx.attr.copies) for tensor in ("a", "b")])
    ctx.actions.write(ctx.outputs.out, _FUNCTION.format(body = body))

shallow_copies = rule(
    implementation = _shallow_copies,
    doc = "Writes `@predict`, which copies two tensors many times and returns the first copy of each.",
    attrs = {
        "copies": attr.int(doc = "How often to copy each tensor.", mandatory = True),
        "out": attr.output(doc = "The MLIR file.", mandatory = True),
    },
)

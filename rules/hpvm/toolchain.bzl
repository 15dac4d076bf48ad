"""What a toolchain for HPVM-C provides."""

visibility("//rules/...")

TOOLCHAIN_TYPE = Label("//rules/hpvm:toolchain_type")

HpvmProgram = provider(
    doc = "What `hpvm_binary` asks a toolchain to compile.",
    fields = {
        "source": "The source File, with `@MODEL_PARAMS_DIR@` filled in.",
        "headers": "The Files that it may include.",
        "includes": "Folders in which `#include \"...\"` looks.",
        "defines": "Macros for `-D`.",
        "codegen_target": "`tensor` or `cudnn`.",
        "conf_path": "Where the running program finds its tuner configuration, or None.",
        "copts": "More flags for compiling.",
        "linkopts": "More flags for linking.",
        "bitcode": "Files of LLVM IR to link in.",
        "output": "The executable File to write.",
    },
)

HpvmToolchainInfo = provider(
    doc = "A way to compile HPVM-C. It is the field `hpvm` of a toolchain's `ToolchainInfo`.",
    fields = {
        "compile": """A function of a rule's `ctx`, `tools` and an `HpvmProgram`. It declares the actions that
            write the program, and returns the list of Files that the program loads.""",
        "tools": "Whatever `compile` needs from the toolchain's own attributes.",
        "test_requirements": "Execution requirements for the tests of such programs, as a dict.",
    },
)

"""`pybuild init --template=mlir`, and with it @mlir//:MLIR."""

import subprocess


def append(workspace, name, text):
    with (workspace.root / name).open("a") as file:
        file.write(text)


def test_it_passes_at_once_and_an_edit_rebuilds_little(mlir_template):
    assert "3 passed" in mlir_template.test().err

    append(mlir_template, "calc/LowerToArith.cpp", "int edited;\n")
    made = mlir_template.build("//tools:calc-opt", "--disk_cache=").made
    assert made == ["calc/_objs/passes/LowerToArith.o", "calc/libpasses.a", "tools/calc-opt"]

    append(mlir_template, "calc/Dialect.td", "// Only Ops.td includes this file.\n")
    assert set(mlir_template.build("//tools:calc-opt", "--disk_cache=").ran) == {
        "//calc:dialect_inc_filegroup"
    }


def test_it_has_assertions_outside_opt(mlir_template):
    run = ["run", "//tools:calc-opt", "--", mlir_template.root / "test/syntax.mlir", "--calc-to-arith"]
    assert "lowering %0 = calc.square" in mlir_template.pybuild(*run, "--debug-only=calc-to-arith").err
    commands = mlir_template.pybuild("aquery", "mnemonic(CppCompile, //...)", "-c", "opt").out
    assert "-DNDEBUG" in commands and "-UNDEBUG" not in commands
    mlir_template.build("//:tidy", "--nobuild")


def test_clangd_understands_it(mlir_template):
    mlir_template.pybuild("compdb")
    command = ["clangd-16", f"--check={mlir_template.root}/calc/LowerToArith.cpp", "--check-locations=false"]
    said = subprocess.run(command, capture_output=True, text=True, env=mlir_template.env).stderr
    assert "Compile command from CDB" in said and ", 0 errors" in said, said


def test_it_writes_all_or_nothing(workspace):
    (workspace.root / "MODULE.bazel").unlink()
    said = workspace.write({"test/BUILD": "# Mine.\n"}).pybuild("init", "--template=mlir", code=2).err
    assert "test/BUILD, which exists" in said
    assert [path.name for path in workspace.root.rglob("*")] == ["test", "BUILD"]

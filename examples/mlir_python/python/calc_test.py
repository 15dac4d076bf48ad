import pytest
from calc_mlir import ir
from calc_mlir.dialects import calc, func
from calc_mlir.passmanager import PassManager


@pytest.fixture(autouse=True)
def context():
    with ir.Context(), ir.Location.unknown():
        yield


def test_operations_are_built_and_optimized():
    module, f32 = ir.Module.create(), ir.F32Type.get()
    with ir.InsertionPoint(module.body):
        entry = func.FuncOp("ceiling", ([f32], [])).add_entry_block()
    with ir.InsertionPoint(entry):
        calc.round(entry.arguments[0], calc.Direction.down)
        calc.done(calc.round(entry.arguments[0], calc.Direction.up))
    assert module.operation.verify()

    PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    assert "calc.round up" in str(module) and "calc.round down" not in str(module)


def test_parsed_operations_have_their_classes():
    module = ir.Module.parse("%0 = arith.constant 1.5 : f32\n%1 = calc.round up %0 : f32")
    assert isinstance(module.body.operations[1], calc.RoundOp)


def test_the_verifier_raises():
    with pytest.raises(ir.MLIRError, match="must be floating-point"):
        ir.Module.parse('%0 = arith.constant 1 : i32\n"calc.done"(%0) : (i32) -> ()')

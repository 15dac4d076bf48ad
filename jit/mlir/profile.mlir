// Calls the generated @predict, and records what the test checks about its results.
!tensor = !llvm.ptr
!matrix = memref<200x3000xf32>

func.func private @predict(!tensor, !tensor) -> (!tensor, !tensor)
func.func private @from_memref(!matrix) -> !tensor attributes {llvm.emit_c_interface}
func.func private @to_memref(!tensor) -> !matrix attributes {llvm.emit_c_interface}
func.func private @release_tensors() -> i64

func.func private @same_memory(%copy: !matrix, %original: !matrix) -> i8 {
  %left = memref.extract_aligned_pointer_as_index %copy : !matrix -> index
  %right = memref.extract_aligned_pointer_as_index %original : !matrix -> index
  %same = arith.cmpi eq, %left, %right : index
  %flag = arith.extui %same : i1 to i8
  return %flag : i8
}

func.func @profile(%a: !matrix, %b: !matrix, %tensors: memref<i64>, %shares_memory: memref<2xi8>,
                   %samples: memref<2xf32>) {
  %a_in = call @from_memref(%a) : (!matrix) -> !tensor
  %b_in = call @from_memref(%b) : (!matrix) -> !tensor
  %a_out, %b_out = call @predict(%a_in, %b_in) : (!tensor, !tensor) -> (!tensor, !tensor)
  %a_copy = call @to_memref(%a_out) : (!tensor) -> !matrix
  %b_copy = call @to_memref(%b_out) : (!tensor) -> !matrix

  %released = call @release_tensors() : () -> i64
  memref.store %released, %tensors[] : memref<i64>

  %a_shared = call @same_memory(%a_copy, %a) : (!matrix, !matrix) -> i8
  %b_shared = call @same_memory(%b_copy, %b) : (!matrix, !matrix) -> i8
  affine.store %a_shared, %shares_memory[0] : memref<2xi8>
  affine.store %b_shared, %shares_memory[1] : memref<2xi8>

  %a_sample = affine.load %a_copy[1, 2] : !matrix
  %b_sample = affine.load %b_copy[199, 2999] : !matrix
  affine.store %a_sample, %samples[0] : memref<2xf32>
  affine.store %b_sample, %samples[1] : memref<2xf32>
  return
}

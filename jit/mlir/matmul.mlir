func.func @matmul(%a: memref<32x48xf32>, %b: memref<48x16xf32>, %c: memref<32x16xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<32x16xf32>)
  linalg.matmul ins(%a, %b : memref<32x48xf32>, memref<48x16xf32>) outs(%c : memref<32x16xf32>)
  return
}

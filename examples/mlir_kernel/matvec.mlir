func.func @matvec(%matrix: memref<8x16xf32>, %vector: memref<16xf32>, %product: memref<8xf32>) {
  linalg.matvec ins(%matrix, %vector : memref<8x16xf32>, memref<16xf32>) outs(%product : memref<8xf32>)
  return
}

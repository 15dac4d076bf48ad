"""What LLVM's own Bazel files call the things in an installation. Most names follow from those of its files."""

visibility("//rules/...")

# C++ libraries that neither CMake nor a file has a name for.
_LLVM_LIBRARIES = """
AllTargetsAsmParsers AllTargetsCodeGens AllTargetsDisassemblers AllTargetsMCAs BitstreamWriter DebugInfo DWARFLinkerBase
FileCheckLib FrontendDebug IPO ObjCARC Scalar common_transforms config ir_headers
"""

_MLIR_LIBRARIES = """
AllExtensions AllPassesAndDialects AllToLLVMIRTranslations AllTranslations ArmSMEEnums ArmSMEOpInterfaces
BufferizationInterfaces CallOpInterfaces ConversionPasses ConvertToEmitCInterface ConvertToLLVM ConvertToSPIRV
FromLLVMIRTranslation GPUCommonTransforms GPUToLLVMSPVTransforms GPUToVulkanTransforms MeshShardingInterface
MlirLspServerLib MlirLspServerSupportLib MlirOptLib MlirPdllLspServerLib MlirReduceLib OpenMPCommon Reducer
RegisterAllDialects RegisterAllExtensions RegisterAllPasses
SPIRVCommonConversion SparseTensorEnums ToLLVMIRTranslation TransformIRDLExtension config
"""

# Those that are linked apart, and whose name in CMake is another.
MLIR_RENAMED = {"MlirJitRunner": "MLIRJitRunner", "MlirTableGenMain": "MLIRTblgenLib"}

# Groups of .td files that are named after no file or folder.
_TD_GROUPS = """
ArithOpsInterfaces Attr BasicPtxBuilderInt Bytecode DialectUtils OpenAccOps QuantizationOps Reducer RewritePassBase
TransformDebugExtension TransformDialectTransforms TransformLoopExtension TransformPDLExtension VCIX VectorTransforms
XeGPUAttr
"""

def _stem(path):
    return path.rpartition("/")[2].rpartition(".")[0]

def _dialects(paths):
    return {path.split("/")[1]: None for path in paths if path.startswith("Dialect/") and path.count("/") > 1}.keys()

def llvm_library_names(exports):
    """Returns the names that stand for `@llvm//:LLVM`."""
    return [part.removeprefix("LLVM") for part in exports["parts"]] + _LLVM_LIBRARIES.split()

def mlir_library_names(exports, interface):
    """Returns the names that stand for `@mlir//:MLIR`, with repeats. `interface` has paths in include/mlir."""
    names = [part.removeprefix("MLIR") for part in exports["parts"]] + _MLIR_LIBRARIES.split()
    names += [_stem(path) for path in interface] + [_stem(path) + "IncGen" for path in interface if path.endswith(".td")]
    return names + [dialect + kind for dialect in _dialects(interface) for kind in ("Dialect", "Extensions", "IncGen", "Transforms")]

def td_group_names(interface):
    """Returns the names that stand for `@mlir//:td_files`, with repeats."""
    groups = [_stem(path) for path in interface if path.endswith(".td")] + _TD_GROUPS.split()
    groups += [dialect + kind for dialect in _dialects(interface) for kind in ("", "Dialect", "Ops", "TransformOps")]
    return [group + "TdFiles" for group in groups] + ["DialectConversionPdllFiles"]

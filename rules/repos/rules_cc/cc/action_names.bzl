"""The names that Bazel gives to the kinds of C++ action."""

ACTION_NAMES = struct(
    assemble = "assemble",
    c_compile = "c-compile",
    cc_flags_make_variable = "cc-flags-make-variable",
    clif_match = "clif-match",
    cpp20_module_codegen = "c++20-module-codegen",
    cpp20_module_compile = "c++20-module-compile",
    cpp_compile = "c++-compile",
    cpp_header_analysis = "c++-header-analysis",
    cpp_header_parsing = "c++-header-parsing",
    cpp_link_dynamic_library = "c++-link-dynamic-library",
    cpp_link_executable = "c++-link-executable",
    cpp_link_nodeps_dynamic_library = "c++-link-nodeps-dynamic-library",
    cpp_link_static_library = "c++-link-static-library",
    cpp_module_codegen = "c++-module-codegen",
    cpp_module_compile = "c++-module-compile",
    cpp_module_deps_scanning = "c++-module-deps-scanning",
    dwp = "dwp",
    gcov = "gcov",
    generate_def_file = "generate-def-file",
    linkstamp_compile = "linkstamp-compile",
    llvm_cov = "llvm-cov",
    llvm_profdata = "llvm-profdata",
    lto_backend = "lto-backend",
    lto_index_for_dynamic_library = "lto-index-for-dynamic-library",
    lto_index_for_executable = "lto-index-for-executable",
    lto_index_for_nodeps_dynamic_library = "lto-index-for-nodeps-dynamic-library",
    lto_indexing = "lto-indexing",
    objc_compile = "objc-compile",
    objc_executable = "objc-executable",
    objc_fully_link = "objc-fully-link",
    objcopy_embed_data = "objcopy_embed_data",
    objcpp_compile = "objc++-compile",
    objcpp_executable = "objc++-executable",
    preprocess_assemble = "preprocess-assemble",
    strip = "strip",
    validate_static_library = "validate-static-library",
)

ASSEMBLE_ACTION_NAME = ACTION_NAMES.assemble
CC_FLAGS_MAKE_VARIABLE_ACTION_NAME = ACTION_NAMES.cc_flags_make_variable
CLIF_MATCH_ACTION_NAME = ACTION_NAMES.clif_match
CPP20_MODULE_CODEGEN_ACTION_NAME = ACTION_NAMES.cpp20_module_codegen
CPP20_MODULE_COMPILE_ACTION_NAME = ACTION_NAMES.cpp20_module_compile
CPP_COMPILE_ACTION_NAME = ACTION_NAMES.cpp_compile
CPP_HEADER_ANALYSIS_ACTION_NAME = ACTION_NAMES.cpp_header_analysis
CPP_HEADER_PARSING_ACTION_NAME = ACTION_NAMES.cpp_header_parsing
CPP_LINK_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.cpp_link_dynamic_library
CPP_LINK_EXECUTABLE_ACTION_NAME = ACTION_NAMES.cpp_link_executable
CPP_LINK_NODEPS_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.cpp_link_nodeps_dynamic_library
CPP_LINK_STATIC_LIBRARY_ACTION_NAME = ACTION_NAMES.cpp_link_static_library
CPP_MODULE_CODEGEN_ACTION_NAME = ACTION_NAMES.cpp_module_codegen
CPP_MODULE_COMPILE_ACTION_NAME = ACTION_NAMES.cpp_module_compile
CPP_MODULE_DEPS_SCANNING_ACTION_NAME = ACTION_NAMES.cpp_module_deps_scanning
C_COMPILE_ACTION_NAME = ACTION_NAMES.c_compile
DWP = ACTION_NAMES.dwp
GCOV = ACTION_NAMES.gcov
GENERATE_DEF_FILE_ACTION_NAME = ACTION_NAMES.generate_def_file
LINKSTAMP_COMPILE_ACTION_NAME = ACTION_NAMES.linkstamp_compile
LLVM_COV = ACTION_NAMES.llvm_cov
LLVM_PROFDATA = ACTION_NAMES.llvm_profdata
LTO_BACKEND_ACTION_NAME = ACTION_NAMES.lto_backend
LTO_INDEXING_ACTION_NAME = ACTION_NAMES.lto_indexing
LTO_INDEX_FOR_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.lto_index_for_dynamic_library
LTO_INDEX_FOR_EXECUTABLE_ACTION_NAME = ACTION_NAMES.lto_index_for_executable
LTO_INDEX_FOR_NODEPS_DYNAMIC_LIBRARY_ACTION_NAME = ACTION_NAMES.lto_index_for_nodeps_dynamic_library
OBJCPP_COMPILE_ACTION_NAME = ACTION_NAMES.objcpp_compile
OBJCPP_EXECUTABLE_ACTION_NAME = ACTION_NAMES.objcpp_executable
OBJC_COMPILE_ACTION_NAME = ACTION_NAMES.objc_compile
OBJC_EXECUTABLE_ACTION_NAME = ACTION_NAMES.objc_executable
OBJC_FULLY_LINK_ACTION_NAME = ACTION_NAMES.objc_fully_link
OBJ_COPY_ACTION_NAME = ACTION_NAMES.objcopy_embed_data
PREPROCESS_ASSEMBLE_ACTION_NAME = ACTION_NAMES.preprocess_assemble
STRIP_ACTION_NAME = ACTION_NAMES.strip
VALIDATE_STATIC_LIBRARY = ACTION_NAMES.validate_static_library

def _names(words):
    return [getattr(ACTION_NAMES, word) for word in words.split()]

CC_LINK_EXECUTABLE_ACTION_NAMES = _names("cpp_link_executable lto_index_for_executable objc_executable")
NODEPS_DYNAMIC_LIBRARY_LINK_ACTION_NAMES = _names("cpp_link_nodeps_dynamic_library lto_index_for_nodeps_dynamic_library")
_WITH_DEPENDENCIES = _names("cpp_link_dynamic_library lto_index_for_dynamic_library")
DYNAMIC_LIBRARY_LINK_ACTION_NAMES = _WITH_DEPENDENCIES + NODEPS_DYNAMIC_LIBRARY_LINK_ACTION_NAMES
TRANSITIVE_LINK_ACTION_NAMES = CC_LINK_EXECUTABLE_ACTION_NAMES + _WITH_DEPENDENCIES
ALL_CC_LINK_ACTION_NAMES = CC_LINK_EXECUTABLE_ACTION_NAMES + DYNAMIC_LIBRARY_LINK_ACTION_NAMES
ALL_CPP_COMPILE_ACTION_NAMES = _names(
    "clif_match cpp_compile cpp_header_parsing cpp_module_codegen cpp_module_compile linkstamp_compile lto_backend objcpp_compile",
)
ALL_CC_COMPILE_ACTION_NAMES = ALL_CPP_COMPILE_ACTION_NAMES + _names("assemble c_compile objc_compile preprocess_assemble")

ACTION_NAME_GROUPS = struct(
    all_cc_compile_actions = ALL_CC_COMPILE_ACTION_NAMES,
    all_cc_link_actions = ALL_CC_LINK_ACTION_NAMES,
    all_cpp_compile_actions = ALL_CPP_COMPILE_ACTION_NAMES,
    cc_link_executable_actions = CC_LINK_EXECUTABLE_ACTION_NAMES,
    dynamic_library_link_actions = DYNAMIC_LIBRARY_LINK_ACTION_NAMES,
    nodeps_dynamic_library_link_actions = NODEPS_DYNAMIC_LIBRARY_LINK_ACTION_NAMES,
    transitive_link_actions = TRANSITIVE_LINK_ACTION_NAMES,
)

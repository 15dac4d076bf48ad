"""The helpers that other rule sets borrow from rules_cc, to read attributes as `cc_library` does."""

load("@pybuild//rules/cc:borrowed.bzl", "include_folders", "is_shared_library", "runfiles_defines")
load(":cc_common.bzl", "cc_common")
load(":cc_info.bzl", "CcInfo")

_SOURCES = {
    "ASSEMBLER": [".s", ".asm"],
    "ASSEMBLER_WITH_C_PREPROCESSOR": [".S"],
    "CC_HEADER": [".h", ".hh", ".hpp", ".ipp", ".hxx", ".h++", ".inc", ".inl", ".tlh", ".tli", ".H", ".tcc"],
    "CC_SOURCE": [".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".cl"],
    "C_SOURCE": [".c"],
    "OBJCPP_SOURCE": [".mm"],
    "OBJC_SOURCE": [".m"],
}
_BUILT = {
    "ALWAYSLINK_LIBRARY": [".lo"],
    "ALWAYSLINK_PIC_LIBRARY": [".pic.lo"],
    "ARCHIVE": [".a", ".lib"],
    "OBJECT_FILE": [".o", ".obj"],
    "PIC_ARCHIVE": [".pic.a"],
    "PIC_OBJECT_FILE": [".pic.o"],
    "SHARED_LIBRARY": [".so", ".dylib", ".dll", ".pyd", ".wasm"],
}

extensions = struct(
    CC_AND_OBJC = [ending for endings in _SOURCES.values() for ending in endings],
    CC_TEXTUAL_INCLUDE = [".inc"],
    DISALLOWED_HDRS_FILES = [ending for endings in _BUILT.values() for ending in endings] + [".ifso", ".tbd", ".dll.a"],
    **(_SOURCES | _BUILT)
)

def _tokenize(options, options_string):
    """Adds to the list `options` the words that a shell would make of the string."""
    word, quote, is_escaped = None, None, False
    for character in options_string.elems():
        if is_escaped:
            keeps_backslash = quote and character not in "\\\""
            word += "\\" + character if keeps_backslash else character
            is_escaped = False
        elif character == quote:
            quote = None
        elif character == "\\" and quote != "'":
            word, is_escaped = word or "", True
        elif not quote and character in "'\"":
            word, quote = word or "", character
        elif quote or not character.isspace():
            word = (word or "") + character
        elif word != None:
            options.append(word)
            word = None
    if quote or is_escaped:
        fail("cannot split %r into words: it ends within quotes, or with a backslash" % options_string)
    if word != None:
        options.append(word)

def _expanded(ctx, attribute, text, variables, inputs = [], short_paths = False):
    """`inputs` are the attributes whose labels the text may name, beside `srcs` and `deps`."""
    targets = [target for name in inputs for target in getattr(ctx.attr, name, [])]
    return ctx.expand_make_variables(attribute, ctx.expand_location(text, targets, short_paths), variables)

def _words(ctx, attribute, text, variables, inputs):
    return ctx.tokenize(_expanded(ctx, attribute, text, variables, inputs))

def _get_expanded_env(ctx, additional_make_variable_substitutions):
    return {
        name: _expanded(ctx, "env", value, additional_make_variable_substitutions, short_paths = True)
        for name, value in ctx.attr.env.items()
    }

def _get_copts(ctx, feature_configuration, additional_make_variable_substitutions, attr = "copts"):
    """With the feature `no_copts_tokenization`, only an item that is one Make variable is split into words."""
    feature = "no_copts_tokenization"
    splits_all = feature not in ctx.features and not cc_common.is_enabled(feature_configuration = feature_configuration, feature_name = feature)
    flags = []
    for text in getattr(ctx.attr, attr):
        is_variable = text.startswith("$(") and text.find(")") == len(text) - 1 and " " not in text
        flag = _expanded(ctx, attr, text, additional_make_variable_substitutions, ["additional_compiler_inputs"])
        flags += ctx.tokenize(flag) if splits_all or is_variable else [flag]
    return flags

def _macros_of(attribute, inputs):
    def macros(ctx, additional_make_variable_substitutions):
        found = {text: _words(ctx, attribute, text, additional_make_variable_substitutions, inputs) for text in getattr(ctx.attr, attribute, [])}
        for text, words in found.items():
            if len(words) != 1:
                fail("%s: '%s' must be one word; quote its value" % (attribute, text))
        return [found[text][0] for text in getattr(ctx.attr, attribute, [])]

    return macros

def _linkopts(ctx, additional_make_variable_substitutions, cc_toolchain):
    return [
        word
        for text in getattr(ctx.attr, "linkopts", [])
        for word in _words(ctx, "linkopts", text, additional_make_variable_substitutions, ["additional_linker_inputs"])
    ]

def _include_dirs(ctx, additional_make_variable_substitutions):
    texts = [_expanded(ctx, "includes", text, additional_make_variable_substitutions) for text in ctx.attr.includes]
    return include_folders(ctx, [text for text in texts if not text.startswith("/")])

def _get_local_defines_for_runfiles_lookup(ctx, all_deps):
    return runfiles_defines(ctx, all_deps)

def _is_valid_shared_library_name(shared_library_name):
    return shared_library_name.endswith(tuple(extensions.SHARED_LIBRARY)) or is_shared_library(shared_library_name.replace(".dylib.", ".so."))

def _is_header(file):
    return "." + file.extension in extensions.CC_HEADER

def _is_built(file):
    return file.basename.endswith(tuple(extensions.DISALLOWED_HDRS_FILES)) or _is_valid_shared_library_name(file.basename)

def _files_of(attribute, is_wanted):
    """Returns a function that lists those files of a rule's attribute, each with the label that gives it."""
    return lambda ctx: {
        file: target.label
        for target in getattr(ctx.attr, attribute, [])
        for file in target.files.to_list()
        if is_wanted(file)
    }.items()

def _get_providers(deps, provider):
    return [dep[provider] for dep in deps if provider in dep]

def _libraries_from_linking_context(linking_context):
    return depset([library for each in linking_context.linker_inputs.to_list() for library in each.libraries], order = "topological")

def _get_dynamic_libraries_for_runtime(cc_linking_context, linking_statically):
    return [
        library.dynamic_library
        for each in cc_linking_context.linker_inputs.to_list()
        for library in each.libraries
        if library.dynamic_library and not (linking_statically and (library.static_library or library.pic_static_library))
    ]

def _merge_output_groups(output_groups):
    names = {name: None for groups in output_groups for name in groups}
    return {name: depset(transitive = [groups[name] for groups in output_groups if name in groups]) for name in names}

def _has_target_constraints(ctx, constraints):
    """Whether the platform has any of them."""
    return any([ctx.target_platform_has_constraint(each[platform_common.ConstraintValueInfo]) for each in constraints])

cc_helper = struct(
    attribute_error = lambda attr_name, msg: fail("in attribute '%s': %s" % (attr_name, msg)),
    defines = _macros_of("defines", []),
    extensions = extensions,
    get_cc_flags_make_variable = lambda ctx, feature_configuration, cc_toolchain: {"CC_FLAGS": cc_toolchain.make_variables["CC_FLAGS"]},
    get_compilation_contexts_from_deps = lambda deps: [info.compilation_context for info in _get_providers(deps, CcInfo)],
    get_copts = _get_copts,
    get_dynamic_libraries_for_runtime = _get_dynamic_libraries_for_runtime,
    get_expanded_env = _get_expanded_env,
    get_linking_contexts_from_deps = lambda deps: [info.linking_context for info in _get_providers(deps, CcInfo)],
    get_local_defines_for_runfiles_lookup = _get_local_defines_for_runfiles_lookup,
    get_private_hdrs = _files_of("srcs", _is_header),
    get_providers = _get_providers,
    get_public_hdrs = _files_of("hdrs", lambda file: not _is_built(file)),
    get_srcs = _files_of("srcs", lambda file: not _is_header(file)),
    get_toolchain_global_make_variables = lambda cc_toolchain: dict(cc_toolchain.make_variables),
    has_target_constraints = _has_target_constraints,
    include_dirs = _include_dirs,
    is_compilation_outputs_empty = lambda compilation_outputs: not (compilation_outputs.objects or compilation_outputs.pic_objects),
    is_valid_shared_library_artifact = lambda shared_library: _is_valid_shared_library_name(shared_library.basename),
    is_valid_shared_library_name = _is_valid_shared_library_name,
    libraries_from_linking_context = _libraries_from_linking_context,
    linkopts = _linkopts,
    local_defines = _macros_of("local_defines", ["additional_compiler_inputs"]),
    merge_output_groups = _merge_output_groups,
    rule_error = fail,
    system_include_dirs = _include_dirs,
    tokenize = _tokenize,
)

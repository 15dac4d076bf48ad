"""What C++ targets tell their dependents, with Bazel's field names."""

visibility("//rules/...")

_NOTHING = depset()

CompilationContext = provider(
    doc = "What is needed to compile against a library. Each field is a depset, but the `direct_` lists.",
    fields = {
        "headers": "Every header that a dependent may reach.",
        "defines": "Macros for the library and all its dependents.",
        "local_defines": "Macros for the library alone.",
        "required_flags": "Flags that all dependents need, such as `-fno-rtti`. The user's flags follow them. Bazel has no such field.",
        "includes": "Folders for `-I`.",
        "quote_includes": "Folders for `-iquote`.",
        "system_includes": "Folders for `-isystem`.",
        "external_includes": "More folders for `-isystem`, by the feature `external_include_paths`.",
        "framework_includes": "Always empty.",
        "direct_headers": "The library's own headers, public and private.",
        "direct_public_headers": "Its `hdrs`.",
        "direct_private_headers": "The headers among its `srcs`.",
        "direct_textual_headers": "Its `textual_hdrs`.",
        "exported_headers": "More headers that `layering_check` lets a dependent include. Bazel has no such field.",
    },
)

LibraryToLink = provider(
    doc = "One library, in each form that it has. A missing form is None.",
    fields = {
        "static_library": "An archive.",
        "pic_static_library": "An archive of position-independent code.",
        "dynamic_library": "A shared library.",
        "resolved_symlink_dynamic_library": "The same as `dynamic_library`.",
        "interface_library": "A shared library to link against that the system provides at run time.",
        "resolved_symlink_interface_library": "The same as `interface_library`.",
        "objects": "The members of `static_library`, when they are known.",
        "pic_objects": "The members of `pic_static_library`, when they are known.",
        "alwayslink": "Whether to link the members that nothing refers to.",
    },
)

LinkerInput = provider(
    doc = "What one target adds to a link.",
    fields = {
        "owner": "The target's label.",
        "libraries": "A sequence of `LibraryToLink`.",
        "user_link_flags": "A sequence of flags.",
        "additional_inputs": "The files that those flags name.",
    },
)

LinkingContext = provider(
    doc = "What is needed to link against a library.",
    fields = {"linker_inputs": "A depset of `LinkerInput`, dependents first."},
)

def _sequence(values):
    return tuple(values.to_list() if type(values) == "depset" else values or ())

def create_compilation_context(
        *,
        headers = None,
        defines = None,
        local_defines = None,
        required_flags = None,
        includes = None,
        quote_includes = None,
        system_includes = None,
        external_includes = None,
        direct_public_headers = [],
        direct_private_headers = [],
        direct_textual_headers = [],
        exported_headers = None):
    """Returns a `CompilationContext`. The arguments are its fields. By default, it exports all its `headers`."""
    return CompilationContext(
        headers = headers or _NOTHING,
        defines = defines or _NOTHING,
        local_defines = local_defines or _NOTHING,
        required_flags = required_flags or _NOTHING,
        includes = includes or _NOTHING,
        quote_includes = quote_includes or _NOTHING,
        system_includes = system_includes or _NOTHING,
        external_includes = external_includes or _NOTHING,
        framework_includes = _NOTHING,
        direct_headers = direct_public_headers + direct_private_headers,
        direct_public_headers = direct_public_headers,
        direct_private_headers = direct_private_headers,
        direct_textual_headers = direct_textual_headers,
        exported_headers = (headers or _NOTHING) if exported_headers == None else exported_headers,
    )

def _gather(direct, transitive):
    # Most fields of most libraries are empty, and making a depset takes longer than this.
    transitive = [each for each in transitive if each]
    if direct or len(transitive) > 1:
        return depset(direct, transitive = transitive)
    return transitive[0] if transitive else _NOTHING

def _own_first(folders, transitive):
    return _gather([], [depset(folders)] + transitive if folders else transitive)

def offered_headers(contexts):
    """Returns a depset of the headers that a target may include if it depends directly on `contexts`."""
    direct = [header for c in contexts for header in c.direct_public_headers + c.direct_textual_headers]
    return _gather(direct, [c.exported_headers for c in contexts])

def extend_compilation_contexts(
        contexts,
        *,
        exported = [],
        public_headers = [],
        private_headers = [],
        textual_headers = [],
        defines = [],
        local_defines = [],
        includes = [],
        quote_includes = [],
        system_includes = [],
        external_includes = []):
    """Returns a `CompilationContext` that holds the given lists and all that `contexts` pass on.

    It also offers its dependents what those of them that are `exported` offer.
    """
    return create_compilation_context(
        headers = _gather(public_headers + private_headers + textual_headers, [c.headers for c in contexts]),
        defines = _gather(defines, [c.defines for c in contexts]),
        local_defines = _gather(local_defines, []),
        required_flags = _gather([], [c.required_flags for c in contexts]),
        includes = _own_first(includes, [c.includes for c in contexts]),
        quote_includes = _own_first(quote_includes, [c.quote_includes for c in contexts]),
        system_includes = _own_first(system_includes, [c.system_includes for c in contexts]),
        external_includes = _own_first(external_includes, [c.external_includes for c in contexts]),
        direct_public_headers = public_headers,
        direct_private_headers = private_headers,
        direct_textual_headers = textual_headers,
        exported_headers = offered_headers(exported) if exported else _NOTHING,
    )

def merge_compilation_contexts(*, compilation_contexts = []):
    """Returns one `CompilationContext` for several."""
    return extend_compilation_contexts(compilation_contexts, exported = compilation_contexts)

def create_library_to_link(
        *,
        actions = None,
        feature_configuration = None,
        cc_toolchain = None,
        static_library = None,
        pic_static_library = None,
        dynamic_library = None,
        interface_library = None,
        objects = None,
        pic_objects = None,
        alwayslink = False):
    """Returns a `LibraryToLink`. The first three arguments are Bazel's, and are not needed."""
    if not (static_library or pic_static_library or dynamic_library or interface_library):
        fail("a library needs one of static_library, pic_static_library, dynamic_library and interface_library")
    return LibraryToLink(
        static_library = static_library,
        pic_static_library = pic_static_library,
        dynamic_library = dynamic_library,
        resolved_symlink_dynamic_library = dynamic_library,
        interface_library = interface_library,
        resolved_symlink_interface_library = interface_library,
        objects = _sequence(objects),
        pic_objects = _sequence(pic_objects),
        alwayslink = alwayslink,
    )

def create_linker_input(*, owner, libraries = None, user_link_flags = None, additional_inputs = None):
    """Returns a `LinkerInput`. Each collection is a list or a depset."""
    return LinkerInput(
        owner = owner,
        libraries = _sequence(libraries),
        user_link_flags = _sequence(user_link_flags),
        additional_inputs = _sequence(additional_inputs),
    )

def create_linking_context(*, linker_inputs):
    """Returns a `LinkingContext` for a depset of `LinkerInput`."""
    return LinkingContext(linker_inputs = linker_inputs)

def extend_linking_contexts(contexts, linker_inputs = []):
    """Returns a `LinkingContext` with `linker_inputs` ahead of those of `contexts`."""
    return LinkingContext(linker_inputs = depset(
        linker_inputs,
        transitive = [context.linker_inputs for context in contexts],
        order = "topological",
    ))

def merge_linking_contexts(*, linking_contexts = []):
    """Returns one `LinkingContext` for several."""
    return extend_linking_contexts(linking_contexts)

_NO_HEADERS = create_compilation_context()
_NO_LIBRARIES = LinkingContext(linker_inputs = _NOTHING)
NO_DEBUG_FILES = struct(files = _NOTHING, pic_files = _NOTHING)

def _no_debug_files():
    return NO_DEBUG_FILES

def _cc_info_fields(*, compilation_context = None, linking_context = None, debug_context = None):
    return {
        "_debug_context": debug_context or NO_DEBUG_FILES,
        "debug_context": (lambda: debug_context) if debug_context else _no_debug_files,
        "compilation_context": compilation_context or _NO_HEADERS,
        "linking_context": linking_context or _NO_LIBRARIES,
    }

CcInfo, _new_cc_info = provider(
    doc = "A C or C++ library: anything that gives this may be in the `deps` of a `cc_` rule.",
    fields = {
        "compilation_context": "A `CompilationContext`.",
        "linking_context": "A `LinkingContext`.",
        "_debug_context": "The .dwo files, of which the built-in rules make none.",
        "debug_context": "A function that returns the same, as before Bazel 9.",
    },
    init = _cc_info_fields,
)

def merge_cc_infos(*, direct_cc_infos = [], cc_infos = []):
    """Returns one `CcInfo` for several. The headers of `direct_cc_infos` stay direct."""
    infos = direct_cc_infos + cc_infos
    direct = [info.compilation_context for info in direct_cc_infos]
    return CcInfo(
        compilation_context = extend_compilation_contexts(
            [info.compilation_context for info in infos],
            exported = direct or [info.compilation_context for info in cc_infos],
            public_headers = [h for context in direct for h in context.direct_public_headers],
            private_headers = [h for context in direct for h in context.direct_private_headers],
            textual_headers = [h for context in direct for h in context.direct_textual_headers],
        ),
        linking_context = extend_linking_contexts([info.linking_context for info in infos]),
    )

"""What C++ targets tell their dependents, with Bazel's field names."""

_NOTHING = depset()

CompilationContext = provider(
    doc = "What is needed to compile against a library. Each field is a depset, but the `direct_` lists.",
    fields = {
        "headers": "Every header that a dependent may reach.",
        "defines": "Macros for the library and all its dependents.",
        "local_defines": "Macros for the library alone.",
        "includes": "Folders for `-I`.",
        "quote_includes": "Folders for `-iquote`.",
        "system_includes": "Folders for `-isystem`.",
        "external_includes": "Always empty.",
        "framework_includes": "Always empty.",
        "direct_headers": "The library's own headers, public and private.",
        "direct_public_headers": "Its `hdrs`.",
        "direct_private_headers": "The headers among its `srcs`.",
        "direct_textual_headers": "Its `textual_hdrs`.",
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
        includes = None,
        quote_includes = None,
        system_includes = None,
        direct_public_headers = [],
        direct_private_headers = [],
        direct_textual_headers = []):
    """Returns a `CompilationContext`. The arguments are its fields."""
    return CompilationContext(
        headers = headers or _NOTHING,
        defines = defines or _NOTHING,
        local_defines = local_defines or _NOTHING,
        includes = includes or _NOTHING,
        quote_includes = quote_includes or _NOTHING,
        system_includes = system_includes or _NOTHING,
        external_includes = _NOTHING,
        framework_includes = _NOTHING,
        direct_headers = direct_public_headers + direct_private_headers,
        direct_public_headers = direct_public_headers,
        direct_private_headers = direct_private_headers,
        direct_textual_headers = direct_textual_headers,
    )

def _gather(direct, transitive):
    # Most fields of most libraries are empty, and a depset costs a call into the host.
    transitive = [each for each in transitive if each != _NOTHING]
    if direct or len(transitive) > 1:
        return depset(direct, transitive = transitive)
    return transitive[0] if transitive else _NOTHING

def _own_first(folders, transitive):
    return _gather([], [_gather(folders, [])] + transitive)

def extend_compilation_contexts(
        contexts,
        *,
        public_headers = [],
        private_headers = [],
        textual_headers = [],
        defines = [],
        local_defines = [],
        includes = [],
        quote_includes = [],
        system_includes = []):
    """Returns a `CompilationContext` that holds the given lists and all that `contexts` pass on."""
    return create_compilation_context(
        headers = _gather(public_headers + private_headers + textual_headers, [c.headers for c in contexts]),
        defines = _gather(defines, [c.defines for c in contexts]),
        local_defines = _gather(local_defines, []),
        includes = _own_first(includes, [c.includes for c in contexts]),
        quote_includes = _own_first(quote_includes, [c.quote_includes for c in contexts]),
        system_includes = _own_first(system_includes, [c.system_includes for c in contexts]),
        direct_public_headers = public_headers,
        direct_private_headers = private_headers,
        direct_textual_headers = textual_headers,
    )

def merge_compilation_contexts(*, compilation_contexts = []):
    """Returns one `CompilationContext` for several."""
    return extend_compilation_contexts(compilation_contexts)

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

def _cc_info_fields(*, compilation_context = None, linking_context = None):
    return {
        "compilation_context": compilation_context or _NO_HEADERS,
        "linking_context": linking_context or _NO_LIBRARIES,
    }

CcInfo, _new_cc_info = provider(
    doc = "A C or C++ library: anything that gives this may be in the `deps` of a `cc_` rule.",
    fields = {
        "compilation_context": "A `CompilationContext`.",
        "linking_context": "A `LinkingContext`.",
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
            public_headers = [h for context in direct for h in context.direct_public_headers],
            private_headers = [h for context in direct for h in context.direct_private_headers],
            textual_headers = [h for context in direct for h in context.direct_textual_headers],
        ),
        linking_context = extend_linking_contexts([info.linking_context for info in infos]),
    )

"""The repository rules behind Python's extensions. They are written in Python."""

_PART = {"part": attr.string(doc = "Set for a repository that belongs to this one, such as a wheel's.")}

pip_hub = repository_rule(
    implementation = "pip_hub",
    doc = "The labels of one or more `pip.parse`. Each dict is keyed by the version of Python.",
    attrs = _PART | {
        "requirements": attr.string_dict(doc = "The label of the requirements file."),
        "pip_arguments": attr.string_list_dict(doc = "More arguments for pip."),
        "download_only": attr.string_list(doc = "The versions for which no wheel may be built."),
        "problem": attr.string(doc = "What is wrong with the tags. It matters only if the hub is used."),
    },
)

python_repository = repository_rule(
    implementation = "python_repository",
    doc = "The workspace's interpreters, their versions, one of them, or the pinned pytest.",
    attrs = _PART | {
        "what": attr.string(doc = "`pythons`, `pytest`, `versions`, or such as `python_3_11`."),
        "more_text": attr.string_dict(doc = "What to append to its BUILD and .bzl files, by path. A file may be new."),
    },
)

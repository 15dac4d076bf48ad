"""Repository rules for other people's packages."""

conda_repository = repository_rule(
    implementation = "conda_repository",
    doc = "Conda packages, as `pybuild lock` chose them. `@name//fmt` is a package, and `@name//bin:jq` a program.",
    attrs = {
        "packages": attr.string_list(
            mandatory = True,
            allow_empty = False,
            doc = "Names, each with a version if it matters, such as `jq >=1.7` or `zlib 1.3.*`.",
        ),
        "channels": attr.string_list(
            default = ["conda-forge"],
            allow_empty = False,
            doc = "The names of the channels. A package comes from the first that has it.",
        ),
    },
)

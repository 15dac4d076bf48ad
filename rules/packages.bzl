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
        "cuda": attr.string(
            doc = "The version of CUDA that the GPU drivers run, such as `12.8`. Without it, no package that needs a driver is chosen.",
        ),
        "archspec": attr.string(
            doc = "The oldest processor that must run the packages, such as `x86_64_v3`. By default, and on a platform " +
                  "of another family, they run on any.",
        ),
    },
)

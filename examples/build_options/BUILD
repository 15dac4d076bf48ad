config_setting(
    name = "half_precision",
    define_values = {"precision": "half"},
)

config_setting(
    name = "optimized",
    values = {"compilation_mode": "opt"},
)

genrule(
    name = "config",
    outs = ["config.h"],
    cmd = select({
        ":half_precision": "echo '#define REAL half' > $@",
        "//conditions:default": "echo '#define REAL float' > $@",
    }) + select({
        ":optimized": "",
        "//conditions:default": " && echo '#define CHECK_BOUNDS' >> $@",
    }),
)

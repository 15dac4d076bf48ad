load(":preprocess.bzl", "preprocess")

preprocess(
    name = "linker_script",
    src = "device.ld.in",
    hdrs = glob(["*.h"]),
    out = "device.ld",
)

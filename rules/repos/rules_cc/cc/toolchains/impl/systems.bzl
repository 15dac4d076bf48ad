"""What a toolchain calls the target platform, unless it is told."""

SYSTEMS = [
    struct(constraints = ["@platforms//os:" + os, "@platforms//cpu:" + processor], name = os + "_" + processor, cpu = cpu, target_system_name = triple)
    for os, processor, cpu, triple in [
        ("linux", "x86_64", "k8", "x86_64-unknown-linux-gnu"),
        ("linux", "aarch64", "aarch64", "aarch64-unknown-linux-gnu"),
        ("macos", "x86_64", "darwin_x86_64", "x86_64-apple-darwin"),
        ("macos", "aarch64", "darwin_arm64", "aarch64-apple-darwin"),
        ("windows", "x86_32", "win32", "i686-pc-windows-msvc"),
        ("windows", "x86_64", "win64", "x86_64-pc-windows-msvc"),
    ]
]

def by_platform(attribute):
    """Returns the default of `cpu` or of `target_system_name`."""
    return select({Label(":" + it.name): getattr(it, attribute) for it in SYSTEMS} | {"//conditions:default": ""})

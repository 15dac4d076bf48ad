cc_import(
    name = "hip",
    hdrs = glob(["include/hip/**"]),
    defines = ["__HIP_PLATFORM_AMD__"],
    interface_library = "lib/x86_64-linux-gnu/libamdhip64.so",
    # With `includes`, an editor would see all of /usr/include.
    strip_include_prefix = "include",
    system_provided = True,
    visibility = ["//visibility:public"],
)

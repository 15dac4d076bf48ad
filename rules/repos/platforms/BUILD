package(default_visibility = ["//visibility:public"])

constraint_setting(name = "incompatible_setting")

# No platform has this value, so a target that requires it is never built.
constraint_value(
    name = "incompatible",
    constraint_setting = ":incompatible_setting",
)

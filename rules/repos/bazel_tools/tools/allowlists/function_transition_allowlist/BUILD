# Rules written for Bazel 6 name this group. Every package may use transitions.
package_group(
    name = "function_transition_allowlist",
    packages = ["public"],
)

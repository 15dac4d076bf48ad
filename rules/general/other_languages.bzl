"""The names that protobuf and rules_java expect to be built in. The rules are theirs."""

visibility("//rules/...")

# With no fields, it has protobuf define its own providers, and take protoc from `--proto_compiler`.
proto_common_do_not_use = struct()

JavaInfo = provider(doc = "No target gives it: pybuild loads Java rules, and builds none.")
JavaPluginInfo = provider(doc = "No target gives it: pybuild loads Java rules, and builds none.")

def _off():
    return False

def _internals():
    """The switches that rules_java reads while it loads."""
    return struct(
        google_legacy_api_enabled = _off,
        incompatible_disable_non_executable_java_binary = _off,
        incompatible_java_info_merge_runtime_module_flags = _off,
    )

java_common = struct(internal_DO_NOT_USE = _internals)

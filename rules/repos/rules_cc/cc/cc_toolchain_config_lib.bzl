"""The parts of a C++ toolchain's configuration, for `cc_common.create_cc_toolchain_config_info`."""

ActionConfigInfo = provider(doc = "What `action_config` returns.")
ArtifactNamePatternInfo = provider(doc = "What `artifact_name_pattern` returns.")
EnvEntryInfo = provider(doc = "What `env_entry` returns.")
EnvSetInfo = provider(doc = "What `env_set` returns.")
FeatureInfo = provider(doc = "What `feature` returns.")
FeatureSetInfo = provider(doc = "What `feature_set` returns.")
FlagGroupInfo = provider(doc = "What `flag_group` returns.")
FlagSetInfo = provider(doc = "What `flag_set` returns.")
MakeVariableInfo = provider(doc = "What `make_variable` returns.")
ToolInfo = provider(doc = "What `tool` returns.")
ToolPathInfo = provider(doc = "What `tool_path` returns.")
VariableWithValueInfo = provider(doc = "What `variable_with_value` returns.")
WithFeatureSetInfo = provider(doc = "What `with_feature_set` returns.")

# What each parameter takes. A list names the kind of its items. Any other parameter takes a string.
_KINDS = {
    "actions": ["string"],
    "enabled": "bool",
    "env_entries": ["env_entry"],
    "env_sets": ["env_set"],
    "execution_requirements": ["string"],
    "expand_if_equal": "variable_with_value",
    "features": ["string"],
    "flag_groups": ["flag_group"],
    "flag_sets": ["flag_set"],
    "flags": ["string"],
    "implies": ["string"],
    "not_features": ["string"],
    "provides": ["string"],
    "requires": ["feature_set"],
    "tool": "File",
    "tools": ["tool"],
    "with_features": ["with_feature_set"],
}

def _kind(value):
    return getattr(value, "type_name", "struct") if type(value) == "struct" else type(value)

def _make(constructor, type_name, **fields):
    for name, value in fields.items():
        wanted = _KINDS.get(name, "string")
        if type(wanted) == "string":
            if value != None and _kind(value) != wanted:
                fail("%s: '%s' must be a %s, not a %s" % (type_name, name, wanted, _kind(value)))
        elif type(value) not in ("list", "tuple") or [item for item in value if _kind(item) != wanted[0]]:
            fail("%s: '%s' must be a list of %s" % (type_name, name, wanted[0]))
    return constructor(type_name = type_name, **fields)

def env_entry(key, value, expand_if_available = None):
    """An environment variable. Its value may hold `%{variable}`."""
    return _make(EnvEntryInfo, "env_entry", key = key, value = value, expand_if_available = expand_if_available)

def env_set(actions, env_entries = [], with_features = []):
    """Environment variables for some actions."""
    return _make(EnvSetInfo, "env_set", actions = actions, env_entries = env_entries, with_features = with_features)

def variable_with_value(name, value):
    """The condition of `expand_if_equal`."""
    return _make(VariableWithValueInfo, "variable_with_value", name = name, value = value)

def make_variable(name, value):
    """A Make variable for the rules that have the toolchain in `toolchains`."""
    return _make(MakeVariableInfo, "make_variable", name = name, value = value)

def feature_set(features = []):
    """One way to meet a feature's `requires`: all of `features`."""
    return _make(FeatureSetInfo, "feature_set", features = features)

def with_feature_set(features = [], not_features = []):
    """One way to meet a `with_features`: all of `features`, and none of `not_features`."""
    return _make(WithFeatureSetInfo, "with_feature_set", features = features, not_features = not_features)

def flag_group(
        flags = [],
        flag_groups = [],
        iterate_over = None,
        expand_if_available = None,
        expand_if_not_available = None,
        expand_if_true = None,
        expand_if_false = None,
        expand_if_equal = None):
    """Flags, or further groups. They expand if all conditions hold, once for each item of `iterate_over`."""
    if bool(flags) == bool(flag_groups):
        fail("flag_group: give either 'flags' or 'flag_groups'")
    return _make(
        FlagGroupInfo,
        "flag_group",
        flags = flags,
        flag_groups = flag_groups,
        iterate_over = iterate_over,
        expand_if_available = expand_if_available,
        expand_if_not_available = expand_if_not_available,
        expand_if_true = expand_if_true,
        expand_if_false = expand_if_false,
        expand_if_equal = expand_if_equal,
    )

def flag_set(actions = [], with_features = [], flag_groups = []):
    """Flags for some actions. In an `action_config` it has no `actions`."""
    return _make(FlagSetInfo, "flag_set", actions = actions, with_features = with_features, flag_groups = flag_groups)

def feature(name, enabled = False, flag_sets = [], env_sets = [], requires = [], implies = [], provides = []):
    """Flags and variables that targets turn on and off by name."""
    return _make(
        FeatureInfo,
        "feature",
        name = name,
        enabled = enabled,
        flag_sets = flag_sets,
        env_sets = env_sets,
        requires = requires,
        implies = implies,
        provides = provides,
    )

def tool_path(name, path):
    """Where a program such as `gcc` or `ar` is: absolute, or relative to the package of the `cc_toolchain`."""
    return _make(ToolPathInfo, "tool_path", name = name, path = path)

def tool(path = None, with_features = [], execution_requirements = [], tool = None):
    """The program of an `action_config`: a `path` like that of `tool_path`, or a File."""
    if bool(path) == bool(tool):
        fail("tool: give either 'path' or 'tool'")
    return _make(ToolInfo, "tool", path = path, tool = tool, with_features = with_features, execution_requirements = execution_requirements)

def action_config(action_name, enabled = False, tools = [], flag_sets = [], implies = []):
    """How an action runs: with the first of `tools` that suits the features."""
    return _make(ActionConfigInfo, "action_config", action_name = action_name, enabled = enabled, tools = tools, flag_sets = flag_sets, implies = implies)

def artifact_name_pattern(category_name, prefix, extension):
    """What goes before and after the name of one kind of output."""
    return _make(ArtifactNamePatternInfo, "artifact_name_pattern", category_name = category_name, prefix = prefix, extension = extension)

def get_profile_correction_flags(ctx):
    """The flag with which gcc accepts the profile of a program that has threads."""
    return ["-fprofile-correction"] if "gcc" in getattr(ctx.attr, "compiler", "") else []

"""What the parts of a rule-based toolchain tell each other."""

ActionsInfo = provider(doc = "One or more kinds of action.", fields = ["names"])
VariableInfo = provider(doc = "A variable that actions give to a toolchain's flags.", fields = ["name"])
NestedInfo = provider(doc = "A `flag_group` or None, and a depset of the files that it needs.", fields = ["group", "files"])
ArgsInfo = provider(doc = "A list of what `arguments` returns.", fields = ["args"])
FeatureInfo = provider(
    doc = "One feature. An external one is only a name, which something else may define.",
    fields = ["label", "name", "is_external", "args", "implies", "requires", "provides"],
)
FeaturesInfo = provider(doc = "A list of `FeatureInfo`.", fields = ["features"])
ConstraintInfo = provider(doc = "The features that must be on, and those that must be off.", fields = ["all_of", "none_of"])
ExclusiveInfo = provider(doc = "A symbol that only one enabled feature may provide.", fields = ["symbol"])
ToolInfo = provider(doc = "A program.", fields = ["file", "files", "requirements", "env", "include_folders", "capabilities"])
ToolMapInfo = provider(doc = "A `ToolInfo` for each action's name.", fields = ["tools"])
ExecutionRequirementsInfo = provider(doc = "Tags for the actions that run a tool.", fields = ["label", "requirements"])
CategoryInfo = provider(doc = "A kind of output.", fields = ["name"])
SettingInfo = provider(doc = "An `artifact_name_pattern`, a `make_variable` or a `tool_path`.", fields = ["value"])

def arguments(label, actions, groups, *, env = [], constraints = [], files = depset(), include_folders = []):
    """Returns flags and environment entries for some actions. They apply if one of `constraints` holds, or there is none."""
    return struct(label = label, actions = actions, groups = groups, env = env, constraints = constraints, files = files, include_folders = include_folders)

def one_feature(label, name, *, is_external = False, args = [], implies = [], requires = [], provides = []):
    """Returns the providers of a feature, which also serves as a set and as a constraint."""
    info = FeatureInfo(label = label, name = name, is_external = is_external, args = args, implies = implies, requires = requires, provides = provides)
    return [info, ExclusiveInfo(symbol = name)] + some_features([info])

def some_features(features):
    """Returns the providers of a set of features."""
    return [FeaturesInfo(features = features), ConstraintInfo(all_of = features, none_of = [])]

def actions_of(targets):
    """Returns the names of their actions, once each."""
    return {name: None for target in targets for name in target[ActionsInfo].names}.keys()

def args_of(targets):
    """Returns their `arguments`, in order."""
    return [each for target in targets for each in target[ArgsInfo].args]

def features_of(targets):
    """Returns their `FeatureInfo`, once each."""
    return {each.label: each for target in targets for each in target[FeaturesInfo].features}.values()

def files_of(targets):
    """Returns a depset of their files and runfiles."""
    return depset(transitive = [files for target in targets for files in (target.files, target.default_runfiles.files)])

"""From the providers of a rule-based toolchain to the values of cc_toolchain_config_lib.bzl."""

load("//cc:cc_toolchain_config_lib.bzl", "env_set", "feature", "feature_set", "flag_set", "with_feature_set")
load(":info.bzl", "features_of")

def _conditions(args):
    return [with_feature_set([each.name for each in it.all_of], [each.name for each in it.none_of]) for it in args.constraints]

def flag_sets(args, action = None):
    """Returns those of a list of `arguments`: for a feature, or for the `action_config` of `action`."""
    return [
        flag_set([] if action else each.actions, _conditions(each), each.groups)
        for each in args
        if each.groups and (action in each.actions if action else each.actions)
    ]

def env_sets(args):
    """Returns those of a list of `arguments`."""
    return [env_set(each.actions, each.env, _conditions(each)) for each in args if each.env]

def convert_feature(info, enabled = False):
    """Returns the `feature` of a `FeatureInfo`, or None for an external one."""
    if info.is_external:
        return None
    requires = [feature_set(names) for names in info.requires]
    return feature(info.name, enabled, flag_sets(info.args), env_sets(info.args), requires, info.implies, info.provides)

def convert_features(enabled, known):
    """Returns a `feature` for each that two lists of targets define, the enabled ones first."""
    on = {each.label: None for each in features_of(enabled)}
    return [convert_feature(each, each.label in on) for each in features_of(enabled + known) if not each.is_external]

"""Rules whose targets stand for nothing but their own names."""

load(":info.bzl", "CategoryInfo", "VariableInfo")

def _variable(ctx):
    return [VariableInfo(name = ctx.label.name)]

cc_variable = rule(implementation = _variable, doc = "A variable of actions.")

def _category(ctx):
    return [CategoryInfo(name = ctx.label.name)]

cc_artifact_category = rule(implementation = _category, doc = "A kind of output.")

def _switch(_):
    return []

switch = rule(implementation = _switch, doc = "A flag that only `select` reads.", build_setting = config.bool(flag = True))

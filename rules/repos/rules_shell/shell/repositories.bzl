"""What a WORKSPACE file calls to set rules_shell up. pybuild's shell rules need neither step."""

def rules_shell_dependencies():
    pass

def rules_shell_toolchains():
    pass

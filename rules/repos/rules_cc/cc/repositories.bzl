"""What a WORKSPACE file calls to set rules_cc up. pybuild's C++ rules need neither step."""

def rules_cc_dependencies():
    pass

def rules_cc_toolchains():
    pass

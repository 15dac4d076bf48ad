"""Control libraries: each defines one of the constants in oclc.h."""

load("@pybuild//rules/opencl:defs.bzl", "opencl_bc_lib")

def _control_library(name, type, variable, value):
    native.genrule(
        name = name + "_source",
        outs = [name + ".cl"],
        cmd = """printf '#include "oclc.h"\\n__constant %s %s = %d;\\n' > $@""" % (type, variable, value),
    )
    opencl_bc_lib(name = name, srcs = [name + ".cl"], deps = [":headers"])

def oclc_switch(name, variable):
    """Declares oclc_<name>_on and oclc_<name>_off."""
    _control_library("oclc_%s_on" % name, "bool", variable, 1)
    _control_library("oclc_%s_off" % name, "bool", variable, 0)

def oclc_isa_version(name, version):
    """Declares oclc_isa_version_<name>, for the chip gfx<name>."""
    _control_library("oclc_isa_version_" + name, "int", "__oclc_ISA_version", version)

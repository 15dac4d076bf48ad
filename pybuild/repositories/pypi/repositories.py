"""What `pip.parse` makes: a repository for each wheel, and a hub whose labels lead to them."""

from collections.abc import Callable, Collection, Mapping

from pybuild.repositories.build_file import (
    CONDITION,
    HEADER,
    PUBLIC,
    binding_runtime,
    chosen_alias,
    literal,
    rule,
)
from pybuild.repositories.pypi.pinning import Pinned
from pybuild.repositories.pypi.wheel_set import WheelSet
from pybuild.repositories.source import Provided
from pybuild.repositories.wheel_folder import DESCRIPTION, site_packages
from pybuild.store.installation import Installation

_REQUIREMENTS = """\
def requirement(name):
    if "[" in name:
        fail("requirement(%r): extras are chosen in the requirements file" % name)
    words = name.lower().replace("-", "_").replace(".", "_").split("_")
    return {hub} + "_".join([word for word in words if word]) + ":pkg"

all_requirements = {labels}
"""

# A package of their own, so that only a user of `:whl` loads their rule.
_ARCHIVES = "_archives"
_LOAD_INSTALLED_WHEEL = 'load("@@pybuild//rules/python:wheel_files.bzl", "installed_wheel")\n\n'

# The canonical name of a package's repository, given the version of Python and the package's name.
RepositoryName = Callable[[str, str], str]


def hub_files(
    hub: str, packages: Mapping[str, Collection[str]], default_version: str, repository: RepositoryName
) -> dict[str, str]:
    """`packages` has the names for each version of Python. Nothing is fetched until a label is followed."""
    names = sorted({name for listed in packages.values() for name in listed})
    usual = sorted(packages.get(default_version, names))
    labels = literal([f"@@{hub}//{name}:pkg" for name in usual])
    files = {"BUILD": "", "requirements.bzl": _REQUIREMENTS.format(hub=literal(f"@@{hub}//"), labels=labels)}
    for name in names:
        versions = [version for version in packages if name in packages[version]]
        choices = {CONDITION.format(version): f"@@{repository(version, name)}//:pkg" for version in versions}
        complaint = (
            f"pip.parse has {name} only for Python {' and '.join(versions)}. "
            f"The default is {default_version}; python.toolchain and a target's python_version choose another"
        )
        text = PUBLIC + chosen_alias("pkg", choices, complaint)
        text += rule("alias", name=name, actual=":pkg") if name != "pkg" else ""
        if name != "whl":
            text += rule("alias", name="whl", actual=f"//{_ARCHIVES}:{name}", tags=["manual"])
        files[f"{name}/BUILD"] = text
    archives = (rule("installed_wheel", name=name, wheel=f"//{name}:pkg", tags=["manual"]) for name in names)
    files[f"{_ARCHIVES}/BUILD"] = _LOAD_INSTALLED_WHEEL + PUBLIC + "".join(archives)
    return files


def provide(name: str, wheels: WheelSet, repository: Callable[[str], str]) -> Provided:
    """The repository of the package `name`. `repository` gives the canonical name of any package's."""

    def install(missing: list[Pinned]) -> None:
        # Finding what is installed should not cost the import of an installer.
        from pybuild.repositories.pypi import install

        install.install(wheels, missing)

    closure = wheels.closure([name], install)
    own, anchor = closure[name], f":{DESCRIPTION}"
    wheel = own.wheel
    common = {"anchor": anchor, "site_packages": site_packages(wheels.python_version)}
    runtime = binding_runtime(wheel.binding_sources, wheel.includes, anchor)
    # Wheels may need each other in a circle, so each lists all that it needs, and those list nothing.
    text = HEADER + runtime + rule("installed_package", name="alone", **common)
    text += rule(
        "installed_package",
        name="pkg",
        **common,
        title=name,
        distributions=[name],
        py_deps=[f"@@{repository(other)}//:alone" for other in closure if other != name],
        includes=wheel.includes,
        cc_deps=[":binding_runtime"] if runtime else [],
        scripts=wheel.scripts,
        programs=wheel.programs,
    )
    installation = Installation(repository(name), own.identity, own.folder, relocatable=True)
    return Provided(own.folder, {"BUILD": text}, installation)

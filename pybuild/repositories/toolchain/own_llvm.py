"""An LLVM in the pinned one's place: a folder given by --llvm, or an archive that MODULE.bazel names."""

import hashlib
import os
from typing import NamedTuple

from pybuild.errors import UserError, did_you_mean
from pybuild.repositories.modules.declarations import Call
from pybuild.repositories.modules.graph import ModuleGraph
from pybuild.repositories.services import Services
from pybuild.repositories.toolchain import installed


class OwnLlvm(NamedTuple):
    folder: str
    contents: installed.InstalledLlvm
    relocatable: bool
    watched: tuple[str, ...] = ()


def own_llvm(services: Services, graph: ModuleGraph) -> OwnLlvm | None:
    if given := services.option("system_llvm"):
        return in_folder(given, services.fetching.options.cache_dir)
    tags = graph.members.tags("", "pybuild", "llvm")
    if not tags:
        return None
    if len(tags) > 1:
        raise UserError("a workspace has one LLVM, and this is a second", tags[1].location)
    try:
        return _in_archive(services, tags[0])
    except UserError as error:
        raise error.at(tags[0].location) from None


def in_folder(given: str, cache_dir: str) -> OwnLlvm:
    folder = os.path.realpath(given)
    contents = installed.identify(folder, cache_dir)
    return OwnLlvm(folder, contents, False, (os.path.abspath(given), *contents.stamps))


def _in_archive(services: Services, tag: Call) -> OwnLlvm:
    # Few workspaces name one, and these are slow to import.
    from pybuild.repositories.archives.fetch import Fetched
    from pybuild.repositories.archives.recipe import Archive, Attributes, Recipe

    if tag.function != "archive":
        raise UserError(f"there is no llvm.{tag.function}", hint=did_you_mean(tag.function, ["archive"]))
    attributes = Attributes(tag._replace(function="llvm.archive"), lambda _: b"")
    source = Archive(attributes.download(), attributes.take("type", ""))
    recipe = Recipe(source, attributes.take("strip_prefix", ""))
    attributes.finish()
    if not source.download.checksum:
        raise UserError("llvm.archive needs 'sha256' or 'integrity', which stands for the LLVM in every key")

    folder = Fetched(services, "llvm", recipe).provide().root
    identity = hashlib.sha256(f"{source.download.checksum} {recipe.strip_prefix}".encode()).hexdigest()
    try:
        return OwnLlvm(folder, installed.describe(folder)._replace(identity=identity), True)
    except installed.Unusable as problem:
        hint = "strip_prefix must name the folder that holds bin/ and lib/"
        raise UserError(f"the archive is not a usable LLVM: {problem}", hint=hint) from None

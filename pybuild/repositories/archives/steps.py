"""Follows a recipe. It runs off the engine's thread, so it reads nothing through the engine."""

import codecs
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from pybuild import programs
from pybuild.errors import UserError
from pybuild.repositories.archives import archive, patching
from pybuild.repositories.archives.recipe import Archive, Checkout, Folder, Patch, Recipe, SingleFile
from pybuild.repositories.fetching import Fetching
from pybuild.store.buckets import Bucket
from pybuild.store.removal import remove


class Steps(NamedTuple):
    # Such as @zlib.
    what: str
    workspace: str
    environment: Mapping[str, str]
    fetching: Fetching

    def make(self, recipe: Recipe, folder: str, is_shared: bool) -> None:
        """A folder that is not shared is the caller's to move and to seal."""
        store = self.fetching.store
        try:
            with store.staging(f"{folder}.partial", self.what) as scratch:
                if is_shared and store.is_sound(folder, self.what):
                    return
                self._follow(recipe, f"{scratch}/raw", f"{scratch}/tree")
                if is_shared:
                    store.publish(scratch / "tree", folder)
                else:
                    # An earlier command may have failed before it took its own.
                    remove(folder)
                    os.rename(scratch / "tree", folder)
        except OSError as error:
            raise UserError(str(error)) from None

    def _follow(self, recipe: Recipe, raw: str, tree: str) -> None:
        os.mkdir(raw)
        self._populate(recipe.source, raw)
        os.rename(archive.stripped(raw, recipe.strip_prefix), archive.create(tree, recipe.add_prefix))
        if isinstance(recipe.source, Archive):
            for problem in archive.drop_outward_links(archive.links_in(tree), tree):
                self.fetching.events.warning(f"in {self.what}, {problem}")
        for file in recipe.files:
            with open(archive.create(tree, file.path), "xb") as written:
                written.write(file.content)
            os.chmod(written.name, 0o755 if file.executable else 0o644)
        for patch in recipe.patches:
            self._apply(patch, tree)
        for command in recipe.commands:
            self._run(["bash", "-c", command], tree, f"the command '{command}' failed")

    def _populate(self, source: Archive | SingleFile | Checkout | Folder, folder: str) -> None:
        if isinstance(source, Folder):
            for entry in source.entries:
                os.symlink(os.path.join(source.path, entry), os.path.join(folder, entry))
            return
        downloader = self.fetching.downloader
        with self.fetching.progress(self.what) as on_bytes:
            if isinstance(source, Checkout):
                return self._check_out(source, folder)
            file = downloader.obtain(source.download, self.fetching.folder(Bucket.DOWNLOADS), on_bytes)
            if isinstance(source, Archive):
                archive.unpack(file, source.format, folder, downloader.check_wanted)
            else:
                copy = shutil.copyfile(file, archive.create(folder, source.path))
                os.chmod(copy, 0o755 if source.executable else 0o644)

    def _apply(self, patch: Patch, folder: str) -> None:
        failure = f"the patch {patch.name} does not apply"
        only_strips = all(re.fullmatch(r"-p\d+", argument) for argument in patch.arguments)
        if not patch.tool and only_strips and patching.is_unified(patch.text):
            try:
                patching.apply(patch.text, int(patch.arguments[-1][2:]), folder)
            except UserError as error:
                raise UserError(f"{failure}: {error.message}", hint=error.hint) from None
            return
        options = ["--force", "--no-backup-if-mismatch", "--reject-file=-", *patch.arguments]
        text = patch.text.removeprefix(codecs.BOM_UTF8)
        with tempfile.NamedTemporaryFile() as file:
            file.write(text if text.endswith(b"\n") else text + b"\n")
            file.flush()
            self._run(["patch", f"--input={file.name}", *options], folder, failure)

    def _check_out(self, source: Checkout, folder: str) -> None:
        def git(*arguments: str) -> None:
            failure = f"git cannot get {source.revision} from {source.remote}"
            self._run(["git", "-c", "core.autocrlf=false", *arguments], folder, failure)

        if source.revision.startswith("-"):
            raise UserError(f"'{source.revision}' is not a commit")
        local = os.path.join(self.workspace, source.remote)
        remote = local if os.path.isdir(local) else source.remote
        if source.submodules or not remote.startswith(("/", "file://")):
            self.fetching.downloader.check_allowed(remote)
        git("init", "--quiet")
        git("remote", "add", "--", "origin", remote)
        try:
            git("fetch", "--quiet", "--depth=1", "origin", source.revision)
            git("checkout", "--quiet", "--detach", "FETCH_HEAD")
        except UserError:
            if source.revision.startswith("refs/"):
                raise
            # Not every server gives a commit by its name, and none by a short one.
            git("fetch", "--quiet", "--tags", "origin")
            git("checkout", "--quiet", "--detach", source.revision + "^{commit}")
        if source.submodules:
            git("submodule", "update", "--quiet", "--init", "--recursive")
        shutil.rmtree(os.path.join(folder, ".git"))

    def _run(self, command: list[str], folder: str, failure: str) -> None:
        if not shutil.which(command[0], path=self.environment.get("PATH")):
            raise UserError(f"{failure}: the program '{command[0]}' is not installed")
        done = programs.run(
            command, cwd=folder, env=self.environment, check_wanted=self.fetching.downloader.check_wanted
        )
        if done.code:
            raise UserError(f"{failure}:\n{(done.stdout + done.stderr).decode(errors='replace').rstrip()}")

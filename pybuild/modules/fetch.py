"""Makes a recipe's folder in the cache, once. A folder there is either whole or absent."""

import codecs
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable

from pybuild.errors import UserError, did_you_mean
from pybuild.modules.declarations import Progress, Read
from pybuild.modules.recipe import Archive, Checkout, Folder, Patch, Recipe, SingleFile


class Fetcher:
    def __init__(
        self,
        cache_dir: str,
        workspace: str,
        read: Read,
        list_folder: Callable[[str], Iterable[str]],
        progress: Progress,
    ) -> None:
        self._cache_dir = cache_dir
        self._workspace = workspace
        self._read = read
        self._list_folder = list_folder
        self._progress = progress

    def folder_of(self, name: str, recipe: Recipe) -> str:
        source = recipe.source
        if isinstance(source, Folder):
            if not os.path.isdir(source.path):
                raise UserError(f"{source.path} is not a folder")
            if recipe == Recipe(source):
                return source.path
        key = hashlib.sha256(repr((recipe, self._unstated_inputs(recipe))).encode()).hexdigest()
        folder = os.path.join(self._cache_dir, "repositories", f"{name}-{key[:32]}")
        if not os.path.isdir(folder):
            try:
                self._make(name, recipe, folder)
            except OSError as error:
                raise UserError(str(error)) from None
        return folder

    def _unstated_inputs(self, recipe: Recipe) -> object:
        """What else decides the content. One workspace's unpinned download is never another's."""
        source = recipe.source
        if isinstance(source, Folder):
            return sorted(self._list_folder(source.path))
        if isinstance(source, Checkout):
            return None if re.fullmatch(r"[0-9a-f]{40,64}", source.revision) else self._workspace
        if source.download.checksum:
            return None
        from urllib.parse import unquote, urlsplit

        local = [unquote(urlsplit(url).path) for url in source.download.urls if url.startswith("file://")]
        return self._workspace, [hashlib.sha256(self._read(path) or b"").digest() for path in local]

    def _make(self, name: str, recipe: Recipe, folder: str) -> None:
        from pybuild.modules import archive

        os.makedirs(os.path.dirname(folder), exist_ok=True)
        with open(folder + ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.isdir(folder):
                return
            with tempfile.TemporaryDirectory(dir=os.path.dirname(folder), suffix=".partial") as scratch:
                raw, tree = os.path.join(scratch, "raw"), os.path.join(scratch, "tree")
                os.mkdir(raw)
                self._populate(name, recipe.source, raw)
                kept = archive.inside(raw, recipe.strip_prefix)
                if os.path.islink(kept) or not os.path.isdir(kept):
                    found = sorted(os.listdir(raw))
                    raise UserError(
                        f"the strip_prefix '{recipe.strip_prefix}' is not a folder of the download",
                        hint=did_you_mean(recipe.strip_prefix, found) or f"it holds {', '.join(found[:5])}",
                    )
                os.rename(kept, archive.create(tree, recipe.add_prefix))
                if isinstance(recipe.source, Archive):
                    archive.check_links(tree)
                for relative, content in recipe.files:
                    with open(archive.create(tree, relative), "xb") as file:
                        file.write(content)
                for patch in recipe.patches:
                    _apply(patch, tree)
                for command in recipe.commands:
                    _run(["bash", "-c", command], tree, f"the command '{command}' failed")
                os.rename(tree, folder)

    def _populate(self, name: str, source: Archive | SingleFile | Checkout | Folder, folder: str) -> None:
        from pybuild.modules import archive, download

        if isinstance(source, Folder):
            for entry in os.listdir(source.path):
                os.symlink(os.path.join(source.path, entry), os.path.join(folder, entry))
        elif isinstance(source, Checkout):
            self._progress(name, 0, 0)
            is_path = os.path.isdir(local := os.path.join(self._workspace, source.remote))
            _check_out(source._replace(remote=local) if is_path else source, folder)
        else:
            file = download.obtain(
                source.download, os.path.join(self._cache_dir, "downloads"), name, self._progress
            )
            if isinstance(source, Archive):
                archive.unpack(file, source.format, folder)
            else:
                copy = shutil.copyfile(file, archive.create(folder, source.path))
                os.chmod(copy, 0o755 if source.executable else 0o644)


def _run(command: list[str], folder: str, failure: str, stdin: bytes = b"") -> None:
    # Inside a git hook these would point git at the user's own repository.
    hidden = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    env["GIT_TERMINAL_PROMPT"] = "0"
    if not shutil.which(command[0]):
        raise UserError(f"{failure}: the program '{command[0]}' is not installed")
    done = subprocess.run(
        command, cwd=folder, env=env, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        raise UserError(f"{failure}:\n{done.stdout.decode(errors='replace').rstrip()}")


def _apply(patch: Patch, folder: str) -> None:
    text = patch.text.removeprefix(codecs.BOM_UTF8)
    options = ["--force", "--fuzz=0", "--no-backup-if-mismatch", "--reject-file=-", *patch.arguments]
    failure = f"the patch {patch.name} does not apply"
    _run(["patch", *options], folder, failure, text if text.endswith(b"\n") else text + b"\n")


def _check_out(source: Checkout, folder: str) -> None:
    def git(*arguments: str) -> None:
        failure = f"git cannot get {source.revision} from {source.remote}"
        _run(["git", "-c", "core.autocrlf=false", *arguments], folder, failure)

    if source.revision.startswith("-"):
        raise UserError(f"'{source.revision}' is not a commit")
    git("init", "--quiet")
    git("remote", "add", "--", "origin", source.remote)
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

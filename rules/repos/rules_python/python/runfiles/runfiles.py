"""Finds a Python program's runfiles. pybuild always lays them out as a folder, so no manifest is read.

The names are those of rules_python's library.
"""

from __future__ import annotations

import os
import sys

_MAIN = "_main"


class Runfiles:
    def __init__(self, folder: str, is_under_run: bool = False) -> None:
        self._folder = os.path.abspath(folder)
        self._is_under_run = is_under_run
        # From a repository and a name that it uses, to the folder that the name means.
        self._mapping: dict[tuple[str, str], str] = {}
        path = os.path.join(folder, "_repo_mapping")
        if os.path.isfile(path):
            with open(path, encoding="utf-8") as file:
                for line in file:
                    viewer, name, meant = line.rstrip("\n").split(",")
                    self._mapping[viewer, name] = meant

    @staticmethod
    def Create(env: dict[str, str] | None = None) -> Runfiles | None:
        """Those of this program, or of the one whose environment is given. None if it names none."""
        variables = os.environ if env is None else env
        folder = variables.get("RUNFILES_DIR") or variables.get("TEST_SRCDIR")
        is_under_run = "BUILD_WORKSPACE_DIRECTORY" in variables and "TEST_SRCDIR" not in variables
        return Runfiles(folder, is_under_run) if folder else None

    @staticmethod
    def CreateDirectoryBased(runfiles_dir_path: str) -> Runfiles:
        return Runfiles(runfiles_dir_path)

    def Rlocation(self, path: str, source_repo: str | None = None) -> str:
        """Where `repository/path` is, if it exists. The name is as `source_repo`, or the caller, uses it."""
        if not isinstance(path, str):
            raise TypeError(f"a runfile's path must be a string, not {path!r}")
        if os.path.isabs(path):
            return path
        if {"", ".", ".."} & set(path.removesuffix("/").split("/")):
            raise ValueError(f"the path {path!r} is not normalized")
        name, slash, rest = path.partition("/")
        viewer = self.CurrentRepository(frame=2) if source_repo is None else source_repo
        if slash:
            name = self._mapping.get((viewer, name), name)
        found = os.path.join(self._folder, name + slash + rest)
        # Under `run` Bazel gives each file's own place, from which a rule set's tool takes the name of the
        # user's extension module. All else stays among the runfiles, where its neighbours are.
        is_for_a_tool = self._is_under_run and viewer and name == _MAIN and rest.endswith(".so")
        if is_for_a_tool and os.path.islink(found):
            return os.path.join(os.path.dirname(found), os.readlink(found))
        return found

    def CurrentRepository(self, frame: int = 1) -> str:
        """The canonical name of the repository whose file is calling: "" for the main one."""
        caller = os.path.abspath(sys._getframe(frame).f_code.co_filename)
        name = os.path.relpath(caller, self._folder).partition("/")[0]
        return "" if name in (_MAIN, "..") else name

    def EnvVars(self) -> dict[str, str]:
        """What lets a child program find the same runfiles."""
        return {"RUNFILES_DIR": self._folder, "JAVA_RUNFILES": self._folder}


Create = Runfiles.Create
CreateDirectoryBased = Runfiles.CreateDirectoryBased

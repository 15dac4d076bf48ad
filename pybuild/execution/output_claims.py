"""Which action makes each output. Two may claim one path only if they are alike, or in different builds."""

import os
from collections.abc import Callable
from typing import Any

from pybuild.api.action import Action, SpawnAction
from pybuild.api.args import Args
from pybuild.errors import UserError


class OutputClaims:
    def __init__(self, exec_root: str, displaced: Callable[[Action], None]) -> None:
        """`displaced` is told of an earlier build's action whose output is about to be replaced."""
        self._exec_root = exec_root
        self._displaced = displaced
        # The action that made each output last. Another configuration's action may have the same path.
        self.makers: dict[str, Action] = {}
        # The folders that hold outputs. None of them is an output itself.
        self._folders: set[str] = set()
        self._in_this_build: set[Action] = set()
        # Those that were made ahead of the build, which need not make them again.
        self.lasting: set[Action] = set()
        self._dry_run = False

    def begin_build(self, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._in_this_build.clear()

    def keep_only(self, wanted: Callable[[Action], bool]) -> None:
        self.makers = {path: action for path, action in self.makers.items() if wanted(action)}

    def clear(self) -> None:
        self.makers.clear()
        self._folders.clear()

    def claim(self, action: Action) -> Action | None:
        """Makes the action its outputs' maker, unless this build has an identical one, which it gives."""
        for file in action.output_files:
            other = self.makers.get(file.path)
            if other is not None and other is not action:
                is_current = other in self._in_this_build
                if (is_current or other in self.lasting) and _identity(other) == _identity(action):
                    return other
                if is_current:
                    raise _conflict(f"both make {file.short_path}, in different ways", other, action)
                self._displaced(other)
        self._in_this_build.add(action)
        for file in action.output_files:
            self._claim_folders(action, file.path)
            self.makers[file.path] = action
        return None

    def _claim_folders(self, action: Action, path: str) -> None:
        if path in self._folders:
            for inner in [inner for inner in self.makers if inner.startswith(path + "/")]:
                self._displace(inner, path, action)
            self._folders = {folder for folder in self._folders if not f"{folder}/".startswith(path + "/")}
        folders = []
        while (path := path.rpartition("/")[0]) and path not in self._folders:
            folders.append(path)
        for folder in reversed(folders):
            if folder in self.makers:
                self._displace(folder, folder, action)
            # An earlier build's link would lead the output to somewhere else, perhaps among the sources.
            if not self._dry_run and os.path.islink(f"{self._exec_root}/{folder}"):
                os.unlink(f"{self._exec_root}/{folder}")
            self._folders.add(folder)

    def _displace(self, output: str, outer: str, action: Action) -> None:
        if self.makers[output] in self._in_this_build:
            raise _conflict(f"make {outer} and a file inside it", self.makers[output], action)
        self._displaced(self.makers.pop(output))


def _identity(action: Action) -> tuple[Any, ...]:
    inputs = sorted(file.path for file in action.inputs.to_list())
    target, runfiles = getattr(action, "target", None), getattr(action, "runfiles", None)
    return (
        (type(action), action.argv, action.env, action.content, action.substitutions),
        (inputs, [file.path for file in action.output_files], getattr(target, "path", target)),
        getattr(action, "requirements", None),
        (work := getattr(action, "work", None))
        and [getattr(work, name) for name in work.__slots__ if name != "layers"],
        [(args.file_content(None), args.mappers()) for args in _args_of(action)],
        runfiles and {path: file.path for path, file in runfiles.layout().items()},
    )


def _args_of(action: Action) -> list[Args]:
    parts = action.arguments if isinstance(action, SpawnAction) else [getattr(action, "text", None)]
    return [part for part in parts if isinstance(part, Args)]


def _conflict(problem: str, *actions: Action) -> UserError:
    owners = dict.fromkeys(str(action.owner) for action in actions)
    return UserError(f"actions of {' and '.join(owners)} {problem}", hint="rename one of the outputs")

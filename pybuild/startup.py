"""The options before the command, and in `startup` lines. The thin client imports this.

They are settled before anything else runs, and the rest of pybuild finds the outcome in the environment.
"""

import os

from pybuild import workspace
from pybuild.workspace import CHOICE_VARIABLE, StartupError

PLACES = ("--output_base", "--output_user_root")
# A `startup` line of pybuild's own files may have these too, for Bazel's files.
AMBIENT_SWITCHES = ("--home_rc", "--nohome_rc", "--system_rc", "--nosystem_rc")
SWITCHES = (
    *AMBIENT_SWITCHES, "--workspace_rc", "--noworkspace_rc",
    "--ignore_all_rc_files", "--noignore_all_rc_files",
)  # fmt: skip
WITH_PATHS = (*PLACES, "--bazelrc")
WITHOUT_RC_FILES = ("init", "toolchain")
VARIABLES = (CHOICE_VARIABLE, workspace.BASE_VARIABLE)


def settle(argv: list[str], root: str | None) -> list[str]:
    """Gives the command line from the command on. Raises StartupError."""
    for name in VARIABLES:
        os.environ.pop(name, None)
    words, options = list(argv), []
    while words and (words[0] in SWITCHES or words[0].partition("=")[0] in WITH_PATHS):
        word = words.pop(0)
        options.append(word if word in SWITCHES else "=".join(_with_path(word, words, os.getcwd())))
    if choice := [option for option in options if not option.startswith(PLACES)]:
        os.environ[CHOICE_VARIABLE] = "\n".join(choice)
    if root:
        places = {} if words and words[0] in WITHOUT_RC_FILES else _places_in_rc_files(root)
        places |= dict(option.partition("=")[::2] for option in options)
        _choose_output_base(root, *map(places.get, PLACES), is_used=words[:1] != ["shutdown"])
    return words


def _with_path(word: str, following: list[str], start: str) -> tuple[str, str]:
    """The name and the path. An empty one takes an earlier value back."""
    name, equals, value = word.partition("=")
    if not equals and not following:
        raise StartupError(f"{name} needs a path")
    value = value if equals else following.pop(0)
    return name, value and os.path.normpath(os.path.join(start, os.path.expanduser(value)))


def _may_name_a_place(root: str) -> bool:
    """Most rc files cannot, and to import their reader would slow a build that has nothing to do."""
    folders = (root, os.path.expanduser("~"))
    paths = [workspace.SYSTEM_RC, *(f"{folder}/{name}" for folder in folders for name in workspace.RC_NAMES)]
    for path in filter(os.path.isfile, paths):
        try:
            with open(path, "rb", buffering=0) as file:
                text = file.read()
        except OSError:
            continue
        if b"startup" in text or b"import" in text:
            return True
    return CHOICE_VARIABLE in os.environ or "BAZELRC" in os.environ


def _places_in_rc_files(root: str) -> dict[str, str]:
    if not _may_name_a_place(root):
        return {}
    from pybuild.rcfile import RcFiles

    places = {}
    try:
        lines = RcFiles(root, only_startup=True).lines
    except StartupError:
        # A command that reads them says so, before it does anything.
        return {}
    for line in lines:
        words = list(line.words) if line.section == "startup" else []
        while words:
            if (word := words.pop(0)).partition("=")[0] in PLACES:
                try:
                    name, path = _with_path(word, words, root)
                except StartupError as error:
                    raise StartupError(error.message, line.path, line.number) from None
                # Bazel's output base is not ours to take, but its disk is the one that the user wants.
                places["--output_user_root" if line.is_bazels else name] = path
    return places


def _choose_output_base(root: str, base: str | None, parent: str | None, *, is_used: bool) -> None:
    if not (base or parent):
        return
    usual = workspace.usual_output_base(root)
    base = os.path.realpath(base or f"{parent}/pybuild-{os.path.basename(usual)}")
    if base != usual:
        from pybuild.named_base import claim

        if is_used or os.path.exists(base):
            claim(base, root)
        os.environ[workspace.BASE_VARIABLE] = base

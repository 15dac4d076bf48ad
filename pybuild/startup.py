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
# These have no use for the workspace's graph.
STANDALONE = ("cache", "help", "init", "toolchain", "version", "-h", "--help", "--version")
WITHOUT_RC_FILES = ("init", "toolchain")
VARIABLES = (CHOICE_VARIABLE, workspace.BASE_VARIABLE)
# A path, and the file and number of the line that gives it.
_Place = tuple[str, str, int]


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
        command = words[0] if words else "help"
        places = {} if command in WITHOUT_RC_FILES else _places_in_rc_files(root, command)
        places |= {option.partition("=")[0]: (option.partition("=")[2], "", 0) for option in options}
        _choose_output_base(root, places, command)
    return words


def output_base(root: str) -> str:
    """Raises StartupError."""
    if os.path.islink(base := workspace.output_base(root)):
        from pybuild.named_base import check_apart

        check_apart(base, root)
    return base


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


def _places_in_rc_files(root: str, command: str) -> dict[str, _Place]:
    if not _may_name_a_place(root):
        return {}
    from pybuild.rcfile import RcFiles

    places = {}
    # A command that reads them tells of their mistakes, before it does anything.
    for line in RcFiles(root, only_startup=True).lines:
        words = list(line.words) if line.section == "startup" else []
        while words:
            if (word := words.pop(0)).partition("=")[0] in PLACES:
                try:
                    name, path = _with_path(word, words, root)
                except StartupError as error:
                    if command in STANDALONE:
                        continue
                    raise StartupError(error.message, line.path, line.number) from None
                # Bazel's output base is not ours to take, but its disk is the one that the user wants.
                places["--output_user_root" if line.is_bazels else name] = path, line.path, line.number
    return places


def _choose_output_base(root: str, places: dict[str, _Place], command: str) -> None:
    if not (option := next((name for name in PLACES if name in places and places[name][0]), None)):
        return
    (path, file, number), usual = places[option], workspace.usual_output_base(root)
    base = os.path.realpath(
        path if option == "--output_base" else f"{path}/pybuild-{os.path.basename(usual)}"
    )
    if base == usual:
        return
    from pybuild import named_base

    if command in STANDALONE and not named_base.is_claimed(base, root):
        return
    if command not in STANDALONE and (command != "shutdown" or os.path.exists(base)):
        try:
            named_base.claim(base, root)
        except StartupError as error:
            raise StartupError(error.message, file, number, error.hint) from None
    os.environ[workspace.BASE_VARIABLE] = base

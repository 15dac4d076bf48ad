"""Recognizes a Bash script that needs no shell: programs, words, redirections, `|` and `&&` on one line."""

import functools
import re
import shlex

from pybuild.sandbox.protocol import Call, Redirection, Script
from pybuild.sandbox.rehearsal import BASH

# The kernel refuses a longer one, and so must this.
_LONGEST = (128 << 10) - 1

_SETTINGS = re.compile(r" *(?:set(?: +-[eu]*o +pipefail| +-[eu]+)+ *(?:;|&&) *)*")
# Before `<` or `>`, a number is a descriptor.
_WORD = r"""(?![0-9]+[<>])(?:[-\w@%+=:,./^]++|'[^']*+'|"[^"$`\\]*+"|\\.)++(?=[ <>|]|&&|$)"""
_TOKEN = re.compile(rf"(?:({_WORD})|(\|(?!&)|&&)|([12]?>&[12])(?=[ |]|&&|$)|(0?<|[12]?>>?|&>) *({_WORD})) *")
_QUOTING = re.compile(r"""['"\\]""")

_BUILTINS_AND_KEYWORDS = frozenset(
    """
    ! . : [ [[ ]] { } alias bg bind break builtin caller case cd command compgen complete compopt continue
    coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for
    function getopts hash help history if in jobs kill let local logout mapfile popd printf pushd pwd read
    readarray readonly return select set shift shopt source suspend test then time times trap true type
    typeset ulimit umask unalias unset until wait while
    """.split()  # noqa: SIM905
)
# They change what Bash does, or it gives them values that differ from run to run.
_BASHS_VARIABLES = re.compile(
    r"(BASH|COMP_|EPOCH|HIST|LD_|POSIX|SSH).*|_|DIRSTACK|ENV|EXECIGNORE|FUNCNAME|GCONV_PATH|GROUPS|LINENO"
    r"|LOCPATH|OLDPWD|PIPESTATUS|PPID|PWD|S?RANDOM|SECONDS|SHELLOPTS"
)
_LANGUAGE_VARIABLES = ("LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES")
_ENGLISH = re.compile(r"(C|POSIX|en(_[A-Z]+)?|)(\..*)?")


def plain_script(argv: tuple[str, ...], env: dict[str, str]) -> Script | None:
    """None if the command is anything else, or if there is a doubt."""
    if len(argv) != 3 or argv[:2] != (BASH, "-c"):
        return None
    text = argv[2]
    if len(text) > _LONGEST or not (text.isascii() and text.isprintable()):
        return None
    settings = _SETTINGS.match(text)
    assert settings
    pipelines = _pipelines(text, settings.end())
    return (settings[0], pipelines) if pipelines and _is_ordinary(tuple(env.items())) else None


def _pipelines(text: str, position: int) -> list[list[Call]] | None:
    pipelines: list[list[Call]] = [[]]
    words: list[str] = []
    redirections: list[Redirection] = []
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            return None
        position = token.end()
        word, joint, copy, operator, target = token.groups()
        if word:
            words.append(word)
        elif copy:
            redirections.append((copy[:-1].rjust(3, "1"), copy[-1], copy[-1]))
        elif operator:
            redirections.append((operator.lstrip("01"), _unquoted(target), target))
        elif call := _call(words, redirections):
            pipelines[-1].append(call)
            words, redirections = [], []
            if joint == "&&":
                pipelines.append([])
        else:
            return None
    if not (call := _call(words, redirections)):
        return None
    pipelines[-1].append(call)
    return pipelines


def _call(words: list[str], redirections: list[Redirection]) -> Call | None:
    if not words or "=" in words[0]:
        return None
    text = " ".join(words)
    argv = tuple(map(_unquoted, words) if _QUOTING.search(text) else words)
    # Bash takes `%name` for a job, and a script that starts with `-` or `+` for its own option.
    if argv[0] in _BUILTINS_AND_KEYWORDS or argv[0][:1] in ("", "%", "-", "+"):
        return None
    return argv, text, redirections


def _unquoted(word: str) -> str:
    return shlex.split(word)[0] if _QUOTING.search(word) else word


@functools.lru_cache(256)
def _is_ordinary(env: tuple[tuple[str, str], ...]) -> bool:
    """Whether Bash only passes these variables on, and speaks English."""
    return not any(
        _BASHS_VARIABLES.fullmatch(name) or (name in _LANGUAGE_VARIABLES and not _ENGLISH.fullmatch(value))
        for name, value in env
    )

"""What compiling and linking against something takes, and how a compiler's flags come to that."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

# Stands for the prefix in a flag. rules/packages/installed.bzl fills it in.
ROOT = "%{root}"

# The compiler has its own of these, whatever the prefix holds.
_C_RUNTIME = re.compile(r"c|m|dl|rt|util|pthread|resolv|anl|mvec|gcc|gcc_s|stdc\+\+(fs)?")
_LIBRARY_FILE = re.compile(r"lib([^/]+?)\.(a|so(\.\d\w*)*)")
_ABSOLUTE = re.compile(r"(^|^-[A-Za-z]+|[=,:])/")
_INCLUDE = re.compile(r"(?:-I|-isystem)(.+)")
_RUN_PATH = re.compile(r"(?:--?rpath(?:-link)?|-R)=?(.+)")
# Dependents get each flag once, so an option and its value must be one word.
_JOINED = {
    **{option: option for option in ("-I", "-isystem", "-iquote", "-idirafter", "-D", "-U")},
    **{option: f"-{option}=" for option in ("-include", "-imacros")},
    **{option: f"{option}=" for option in ("-Xclang", "-mllvm", "--param")},
    "-Xpreprocessor": "-Wp,",
}
# The options that bear on the libraries after them: the setting that each changes, and to what.
_SWITCHES = {
    "--as-needed": ("needed", "--as-needed"),
    "--no-as-needed": ("needed", "--no-as-needed"),
    "--whole-archive": ("whole", "--whole-archive"),
    "--no-whole-archive": ("whole", ""),
    "-Bstatic": ("form", "-Bstatic"),
    "-Bdynamic": ("form", ""),
}


@dataclass
class Usage:
    """Paths are relative to the prefix."""

    includes: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    copts: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    # Of those: archives to link whole, archives that need each other, and what is loaded only if used.
    whole: list[str] = field(default_factory=list)
    grouped: list[str] = field(default_factory=list)
    as_needed: list[str] = field(default_factory=list)
    # Each is an option with its values, quoted as for a shell.
    linkopts: list[str] = field(default_factory=list)
    # Those of them that name a library which neither the prefix nor the compiler has.
    foreign: list[str] = field(default_factory=list)
    # The flags that dependents cannot be given.
    left_out: list[str] = field(default_factory=list)
    # Why nothing can be built with it.
    problems: list[str] = field(default_factory=list)

    def for_compiling(self) -> "Usage":
        return Usage(self.includes, self.defines, self.copts)

    def as_part(self) -> "Usage":
        """For a target that gets it along with others, and must not fail for its sake."""
        linkopts = [flag for flag in self.linkopts if flag not in self.foreign]
        return replace(self, linkopts=linkopts, foreign=[], problems=[])

    def as_dependency(self) -> "Usage":
        """Likewise, for a target that asked for another package."""
        # Shared libraries load what they need by themselves.
        has_code = self.libraries or self.foreign
        is_shared = has_code and not any(path.endswith(".a") for path in self.libraries)
        part = self.as_part()
        return replace(part, linkopts=[] if is_shared else part.linkopts, left_out=[])


def merged(usages: Sequence[Usage]) -> Usage:
    lists = {name: [value for each in usages for value in getattr(each, name)] for name in vars(Usage())}
    unique = {name: list(dict.fromkeys(values)) for name, values in lists.items()}
    # A library stays behind all that need it.
    unique["libraries"] = list(dict.fromkeys(reversed(lists["libraries"])))[::-1]
    return Usage(**unique)


def in_common(usages: Sequence[Usage]) -> Usage:
    first, *others = map(vars, usages or [Usage()])
    return Usage(
        **{
            name: [value for value in values if all(value in each[name] for each in others)]
            for name, values in first.items()
        }
    )


def usage_of(cflags: list[str], libs: list[str], has: Callable[[str], bool]) -> Usage:
    """`has` says whether the prefix has a file."""
    usage = Usage()
    _read_cflags(cflags, usage)
    _Linker(usage, has).read(libs)
    return merged([usage])


def _inside(path: str) -> str | None:
    if path != ROOT and not path.startswith(f"{ROOT}/"):
        return None
    relative = os.path.normpath(path.removeprefix(ROOT).lstrip("/"))
    return None if relative.partition("/")[0] == ".." else relative


def _options(words: Iterable[str], stands_alone: Callable[[str], bool]) -> Iterator[list[str]]:
    """Each option with its values."""
    option: list[str] = []
    for word in words:
        is_value = len(option) == 1 and option[0] in _JOINED
        if option and not is_value and (word.startswith("-") or stands_alone(word)):
            yield option
            option = []
        option.append(word)
    if option:
        yield option


def _read_cflags(words: list[str], usage: Usage) -> None:
    macros: dict[str, str] = {}
    for option in _options(words, lambda _: False):
        flag, *more = option
        if flag in _JOINED and more:
            flag = _JOINED[flag] + more.pop(0)
        if (found := _INCLUDE.fullmatch(flag)) and (folder := _inside(found[1])) and not more:
            usage.includes.append(folder)
        elif flag.startswith(("-D", "-U")) and ROOT not in flag and not more:
            macros[flag[2:].partition("=")[0]] = flag
        # A target's C and C++ sources get the same flags, and a standard is for only one of them.
        elif more or flag.startswith(("-I", "-isystem", "-D", "-std=")) or _ABSOLUTE.search(flag):
            usage.left_out.append(_shown(option))
        else:
            usage.copts.append(flag)
    usage.defines += (flag[2:] for flag in macros.values() if flag.startswith("-D"))
    usage.copts += (flag for flag in macros.values() if flag.startswith("-U"))


class _Linker:
    """Follows flags as a linker would. A link has its libraries ahead of all flags, so each takes its own."""

    def __init__(self, usage: Usage, has: Callable[[str], bool]) -> None:
        self._usage, self._has = usage, has
        self._folders: list[str] = []
        self._settings = [{"needed": "", "whole": "", "form": ""}]
        self._in_group = False

    def read(self, words: list[str]) -> None:
        unwrapped, linkers = [], set()
        for before, word in zip(["", *words], words, strict=False):
            parts = word.split(",")[1:] if word.startswith("-Wl,") else [word] * (word != "-Xlinker")
            unwrapped += parts
            if before == "-Xlinker" or word.startswith("-Wl,"):
                linkers.update(parts)
        options = list(_options(unwrapped, _is_input))
        # Each -L counts for every -l, wherever it stands.
        for option in options:
            if option[0].startswith("-L") and (folder := _inside("".join(option)[2:])):
                self._folders.append(folder)
        self._folders.append("lib")
        for option in options:
            self._follow(option, option[0] in linkers)

    def _follow(self, option: list[str], is_linkers: bool) -> None:
        usage, flag, joined = self._usage, option[0], "".join(option)
        if flag in _SWITCHES:
            self._settings[-1].update([_SWITCHES[flag]])
        elif flag == "--push-state":
            self._settings.append(dict(self._settings[-1]))
        elif flag == "--pop-state":
            self._settings = self._settings[:-1] or self._settings
        elif flag in ("--start-group", "-(", "--end-group", "-)"):
            self._in_group = flag in ("--start-group", "-(")
        elif flag.startswith("-l"):
            self._search(joined[2:])
        elif found := _LIBRARY_FILE.fullmatch(os.path.basename(flag)) if _is_input(flag) else None:
            if (path := _inside(flag)) is None:
                # Where the package was built, the system had it there.
                self._search(found[1])
            elif self._has(path):
                self._link(path)
            else:
                usage.problems.append(f"it links {path}, which no package of the repository has")
        elif found := re.fullmatch("-L(.*)", joined) or _RUN_PATH.fullmatch(joined):
            # A link is told of its libraries' folders anyway, in a form that can be moved.
            if not all(_inside(folder) in self._folders for folder in found[1].split(":")):
                usage.left_out.append(_shown(option))
        elif any(map(_ABSOLUTE.search, option)):
            usage.left_out.append(_shown(option))
        elif is_linkers and "," in joined:
            usage.linkopts.append(shlex.join(word for each in option for word in ("-Xlinker", each)))
        else:
            usage.linkopts.append(shlex.join([",".join(["-Wl", *option])] if is_linkers else option))

    def _search(self, name: str) -> None:
        settings = self._settings[-1]
        if _C_RUNTIME.fullmatch(name):
            self._usage.linkopts.append(f"-l{name}")
            return
        forms = ("a",) if settings["form"] else ("so", "a")
        names = [name[1:]] if name.startswith(":") else [f"lib{name}.{form}" for form in forms]
        paths = (os.path.normpath(f"{folder}/{each}") for folder in self._folders for each in names)
        if path := next(filter(self._has, paths), None):
            self._link(path)
        else:
            flag = _under([each for each in settings.values() if each], f"-l{name}")
            self._usage.linkopts.append(flag)
            self._usage.foreign.append(flag)

    def _link(self, path: str) -> None:
        usage, settings = self._usage, self._settings[-1]
        usage.libraries.append(path)
        if path.endswith(".a"):
            if settings["whole"]:
                usage.whole.append(path)
            elif self._in_group:
                usage.grouped.append(path)
        elif settings["needed"] == "--as-needed":
            usage.as_needed.append(path)
        elif settings["needed"]:
            # Some systems' gcc starts with --as-needed.
            usage.linkopts.append(_under([settings["needed"]], f"-l:{os.path.basename(path)}"))


def _shown(option: list[str]) -> str:
    return " ".join(option).replace(ROOT, "$prefix")


def _is_input(word: str) -> bool:
    is_file = _LIBRARY_FILE.fullmatch(os.path.basename(word)) or word.endswith(".o")
    return word.startswith((ROOT, "/")) and bool(is_file)


def _under(settings: list[str], flag: str) -> str:
    return shlex.quote(",".join(["-Wl,--push-state", *settings, flag, "--pop-state"]) if settings else flag)

"""Configures a CMake project, and describes its steps, targets and tests to the rules.

Usage, in the work folder: configure.py REQUEST
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import ninja_file
from ctest_files import read_tests
from lit_targets import read_lit_tests
from places import BUILD, OWN, SOURCE, Mistake, inside, unique_label, work
from steps import Steps

from targets import API, Targets, read_model

_NO_PROXY = "the network is off"
_DOWNLOADS = re.compile(rf"(?i){_NO_PROXY}|could(n't| not) resolve|failed to clone|download failed")
_NO_NETWORK = """\
The project downloads something, and configuring has no network. Give cmake_project `network = True`.
Or keep the dependency among the sources, and set the option FETCHCONTENT_SOURCE_DIR_<NAME>
to "${sourceDir}/<folder>"."""
_NO_GIT = """\
The project looked for git and found none, so it does not know its commit.
Add git to a conda_repository, and give that to cmake_project as `packages`."""
_NO_USAGE = "No library of this project can be in `deps`, since CMake refuses a program that links one:"
_LIT = "#!/usr/bin/env python3\nimport sys\nsys.path.append({library!r})\nfrom lit.main import main\nmain()\n"
_HOST_CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
# They have times and random names in them, and nothing reads them again.
_NOISE = (f"{BUILD}/.cmake", f"{BUILD}/CMakeFiles/CMakeScratch", f"{BUILD}/Testing/Temporary")
_LOGS = ("CMakeConfigureLog.yaml", "CMakeOutput.log", "CMakeError.log")
# Labels that mean something else, and folders of the outputs.
_RESERVED: tuple[str, ...] = (
    "all",
    "all-targets",
    "*",
    "default",
    "build_folder",
    "BUILD",
    "BUILD.bazel",
    "MODULE.bazel",
)
_RESERVED += ("external", "_cmake", "_compile_commands", "_headers", "_install", "_release")
_TOP_LEVEL_INCLUDES = "CMAKE_PROJECT_TOP_LEVEL_INCLUDES"


def main(request: dict[str, Any]) -> None:
    source = os.path.normpath(f"{work()}/{SOURCE}/{request['source_dir']}")
    if not os.path.isfile(f"{source}/CMakeLists.txt"):
        raise Mistake(f"there is no {source}/CMakeLists.txt; `source_dir` says in which folder it is")
    for path, reason in request["host_paths"].items():
        if not os.path.exists(path):
            flag = f"--sandbox_add_mount_pair={path}"
            raise Mistake(f"{reason}, which the sandbox hides. To show it, put `build {flag}` in .pybuildrc.")
    _link_programs(request)
    _configure(request, source)
    os.chdir(BUILD)
    graph, names = _describe(request)
    for path, content in (request["graph"], graph), (request["names"], names):
        Path(path).write_text(json.dumps(content, separators=(",", ":")), encoding="ascii")
    os.chdir(work())
    for path in _NOISE:
        shutil.rmtree(path, ignore_errors=True)
    for name in _LOGS:
        Path(BUILD, "CMakeFiles", name).unlink(missing_ok=True)


def _link_programs(request: dict[str, Any]) -> None:
    """The folders that they lie in have many more, which would hide the host's."""
    os.makedirs(f"{OWN}/bin")
    for name in ("cmake", "cpack", "ctest", "ninja"):
        os.symlink(f"{request['cmake']}/bin/{name}", f"{OWN}/bin/{name}")
    if request["pinned"]:
        os.makedirs(f"{OWN}/fallback")
        for name in ("python", "python3"):
            os.symlink(sys.executable, f"{OWN}/fallback/{name}")
        (library,) = Path(sys.prefix).glob(
            f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
        )
        Path(OWN, "fallback/lit").write_text(_LIT.format(library=str(library)))
        Path(OWN, "fallback/lit").chmod(0o755)


def _write_settings(request: dict[str, Any], source: str) -> str:
    cmake = request["cmake"]
    settings = {
        "CMAKE_MAKE_PROGRAM": f"{cmake}/bin/ninja",
        # So that a program finds its libraries outside the sandbox too.
        "CMAKE_BUILD_RPATH_USE_ORIGIN": "ON",
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        # CMake would find the libraries that it is made of itself.
        "CMAKE_IGNORE_PREFIX_PATH": f"{cmake};{os.path.realpath(cmake)}",
        # A test that builds a target would configure again first.
        "CMAKE_SUPPRESS_REGENERATION": "ON",
        "PYBUILD_IMPORTED": "ON" if request["imported"] else "OFF",
    }
    if request["pinned"]:
        # CMake would ask which distribution this is.
        settings["CMAKE_INSTALL_LIBDIR"] = "lib"
    if request["pinned"] and not os.path.isdir(f"{source}/utils/lit"):
        settings["LLVM_EXTERNAL_LIT"] = f"{work()}/{OWN}/fallback/lit"
    if request["network"]:
        settings["CMAKE_TLS_CAINFO"] = next(
            filter(os.path.exists, _HOST_CERTIFICATES), f"{cmake}/ssl/cacert.pem"
        )
    # Unlike -D, this does not make CMake warn of those that the project has no use for.
    lines = (f'set({name} [==[{value}]==] CACHE STRING "")\n' for name, value in settings.items())
    Path(OWN, "settings.cmake").write_text("".join(lines))
    return f"{work()}/{OWN}/settings.cmake"


def _command(request: dict[str, Any], source: str, probes: str) -> list[str]:
    command = [f"{request['cmake']}/bin/cmake", "-S", source, "-B", f"{work()}/{BUILD}", "-G", "Ninja"]
    options = {name: value.replace("${sourceDir}", source) for name, value in request["options"].items()}
    includes = [options.pop(name) for name in list(options) if name.partition(":")[0] == _TOP_LEVEL_INCLUDES]
    if request["preset"]:
        command.append(f"--preset={request['preset']}")
        # With -N it only prints the preset's variables.
        variables = subprocess.run([*command, "-N"], capture_output=True, text=True, check=False).stdout
        includes = includes or re.findall(rf'(?m)^ +{_TOP_LEVEL_INCLUDES}(?::\w+)?="(.*)"$', variables)
    options[_TOP_LEVEL_INCLUDES] = ";".join(filter(None, (*includes, probes)))
    return [*command, "-C", _write_settings(request, source), *(f"-D{n}={v}" for n, v in options.items())]


def _configure(request: dict[str, Any], source: str) -> None:
    # A later run of CMake in this build folder needs it too.
    probes = f"{work()}/{OWN}/probes.cmake"
    shutil.copyfile(Path(__file__).with_name("probes.cmake"), probes)
    if not request["network"]:
        # CMake would try for 85 seconds to reach a host. It gives up at once on a proxy that makes no sense.
        os.environ["ALL_PROXY"] = _NO_PROXY
    command = _command(request, source, probes)
    code, said, complaints = _run(command)
    if code and ("Configuring done" in said or "probes.cmake" in complaints) and not request["imported"]:
        # It may be the probes that it cannot generate.
        Path(probes).write_text("")
        Path(OWN, "probes.txt").unlink(missing_ok=True)
        with_probes, (code, said, complaints) = complaints, _run(command)
        complaints += "" if code else f"{_NO_USAGE}\n{with_probes}"
    if code:
        print(said + complaints, end="")
        raise Mistake(_NO_NETWORK if _DOWNLOADS.search(said + complaints) and not request["network"] else "")
    print(complaints, end="")
    cache = Path(BUILD, "CMakeCache.txt").read_bytes()
    if b"=GIT_EXECUTABLE-NOTFOUND" in cache and os.path.exists(f"{SOURCE}/.git") and request["pinned"]:
        print(_NO_GIT)


def _run(command: list[str]) -> tuple[int, str, str]:
    """The exit code, its lines of progress, and its warnings and errors."""
    os.makedirs(f"{API}/query", exist_ok=True)
    Path(API, "query/codemodel-v2").touch()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    # CMake names its files from the source folder, which need not be the workspace.
    complaints = re.sub(
        r"(?m)(^CMake [\w ()]+? (?:at|in) |^  )(?=[^/\s][^\s:]*:\d+ \(\w+\):?$)",
        rf"\g<1>{command[2]}/",
        done.stderr,
    )
    return done.returncode, done.stdout, complaints


def _describe(request: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """All that the rules need, and the little that BUILD files do."""
    model, build_file = read_model(), ninja_file.read("build.ninja")
    steps = Steps(build_file, {path for target in model.targets for path in target.module_sources})
    default = steps.numbers(map(inside, build_file.defaults))
    default_steps = len(steps.steps)
    lit = {test["name"]: test for test in read_lit_tests(steps, model)}
    taken = set(_RESERVED)
    targets = Targets(steps, [target for target in model.targets if target.name not in lit], taken)
    tests = {}
    for test in (*lit.values(), *read_tests(f"{request['cmake']}/bin/ctest", request["test_depends"])):
        test["after"] = steps.numbers(test["needs"]) if "needs" in test else None
        tests[unique_label(test["name"], taken, "_test")] = test
    cache = os.fsdecode(Path("CMakeCache.txt").read_bytes())
    prefix = re.search(r"(?m)^CMAKE_INSTALL_PREFIX:\w+=(.*)", cache)
    graph = {
        "steps": steps.steps,
        "default": default,
        "default_steps": default_steps,
        "prefix": prefix[1] if prefix else "",
        "targets": targets.described,
        "artifacts": targets.artifacts,
        "tests": {
            label: {name: test[name] for name in ("kind", "arguments", "after")}
            for label, test in tests.items()
        },
    }
    names = {
        "targets": {label: _for_build_file(each) for label, each in targets.described.items()},
        "tests": {label: {"name": test["name"], "tags": test["tags"]} for label, test in tests.items()},
    }
    return graph, names


def _for_build_file(target: dict[str, Any]) -> dict[str, Any]:
    """With the files of pinned repositories, which only a label can bring into a rule."""
    places = [target["place"]] if "place" in target else target.get("usage", {}).get("link", ())
    pinned = [place for place in places if place[0] not in ("work", "host", "flag")]
    return {"kind": target["kind"], "default": target["default"], "pinned": pinned}


if __name__ == "__main__":
    try:
        main(json.loads(sys.argv[1]))
    except (Mistake, ninja_file.NinjaError) as mistake:
        sys.stdout.flush()
        sys.exit(str(mistake) or 1)

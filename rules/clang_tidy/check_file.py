"""usage: check_file.py FINDINGS DEPFILE SOURCE CLANG_TIDY [OPTION...] -- COMPILER [FLAG...]

Writes what clang-tidy finds in one source. To find something is no failure here, so that it is cached too.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_MESSAGE = re.compile(r"(?:(?![\d ]* \|)(?P<file>.+?)(?P<line>:\d+:\d+: ))?(?P<level>warning|error|note): .*")
# clang-tidy says this, goes on with its default checks, and ends with 0.
_BAD_CONFIG = re.compile(r"^Error parsing |^Can't read ", re.MULTILINE)


def _flags_for(command: list[str], depfile: str) -> list[str]:
    # The build judges the compiler's warnings, and may have another compiler.
    flags = ["-Wno-error", "-Wno-unknown-warning-option"]
    # clang-tidy takes -MD and -MF out, unless they are hidden. `-Wp,` cannot hide a path with a comma.
    flags += ["-Wp,-MT,findings,-sys-header-deps", "-Xclang", "-dependency-file", "-Xclang", depfile]
    if not any(word.startswith(("--target=", "-target")) for word in command):
        # Under clang-tidy's own triple, it might not find the compiler's C++ library.
        asking = [command[0], *{"--no-default-config"}.intersection(command), "-dumpmachine"]
        flags.append("--target=" + subprocess.check_output(asking, text=True).strip())
    return flags


def _moved_headers(command: list[str], source: str) -> dict[str, Any]:
    """An overlay under which a header that `strip_include_prefix` has moved goes by its own path."""
    root = os.path.realpath(source).removesuffix(source)
    folders = [word.removeprefix("-I") for word in command if "/_virtual_includes/" in word]
    real = {path: os.path.realpath(path) for folder in folders for path in Path(folder).rglob("*")}
    files = [
        {"type": "file", "name": str(path.absolute()), "external-contents": own.removeprefix(root)}
        for path, own in real.items()
        if path.is_symlink() and own.startswith(root)
    ]
    return {"version": 0, "use-external-names": True, "roots": files}


def _in_workspace(path: str) -> str:
    """The path by which an editor opens a file, from the root of the workspace."""
    return os.path.normpath(path).removeprefix(os.getcwd() + "/")


def _findings(output: str) -> list[dict[str, Any]]:
    """Each has its `text`, and the `files` that it and its notes point into."""
    findings: list[dict[str, Any]] = []
    for line in output.splitlines():
        message = _MESSAGE.fullmatch(line)
        if message and message["level"] != "note":
            # What does not compile has not been checked, wherever the fault is.
            is_fatal = line.endswith("[clang-diagnostic-error]") or not message["file"]
            findings.append({"text": "", "files": [], "is_fatal": is_fatal})
        if not findings:
            continue
        if message and message["file"]:
            findings[-1]["files"].append(_in_workspace(message["file"]))
            line = findings[-1]["files"][-1] + line[message.start("line") :]
        findings[-1]["text"] += line + "\n"
    return findings


def main(result: str, depfile: str, operand: str, *words: str) -> str | None:
    tool, command = list(words[: words.index("--")]), list(words[words.index("--") + 1 :])
    source = os.path.normpath(operand)
    with tempfile.TemporaryDirectory() as folder:
        entry = {
            "directory": os.getcwd(),
            "file": source,
            "arguments": command + _flags_for(command, depfile),
        }
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]), encoding="utf-8")
        overlay = Path(folder, "overlay.json")
        overlay.write_text(json.dumps(_moved_headers(command, source), ensure_ascii=False), encoding="utf-8")
        ran = subprocess.run(
            [*tool, f"--vfsoverlay={overlay}", "--quiet", "--use-color=false", "-p", folder, operand],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )

    findings, is_off = _findings(ran.stdout), "Error: no checks enabled" in ran.stderr
    if is_off:
        Path(depfile).write_text("findings:\n", encoding="utf-8")
    has_finished = is_off or ran.returncode == 0 or (ran.returncode == 1 and findings)
    # There is no depfile if a header is missing.
    if not has_finished or not os.path.exists(depfile) or _BAD_CONFIG.search(ran.stderr):
        said = (ran.stdout + ran.stderr).replace(os.getcwd() + "/", "")
        return f"{said}clang-tidy could not check {source}"
    Path(result).write_text(
        json.dumps({"source": source, "is_off": is_off, "findings": findings}), encoding="utf-8"
    )
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

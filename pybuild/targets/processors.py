"""Asks LLVM which processors and features it knows, so that a mistyped one is an error at once."""

import contextlib
import json
import platform
import re
from pathlib import Path
from typing import NamedTuple

import xxhash

from pybuild import programs
from pybuild.errors import ExitCode, UserError, did_you_mean
from pybuild.store.installation import Installation
from pybuild.store.materialize import write_whole
from pybuild.targets.model import TypedTarget
from pybuild.targets.reader import inside

_ENTRY = re.compile(r"^  (\S+)", re.MULTILINE)


class Backend(NamedTuple):
    """What LLVM knows for one triple."""

    processors: list[str]
    features: list[str]


def ask_llvm(llvm: Installation, triple: str, cache_dir: str) -> Backend:
    """The answer is kept on disk under the installation's identity. The triple "" is the host's."""
    # An llc may be built with no default triple.
    triple = triple or f"{platform.machine()}-unknown-linux-gnu"
    kept = Path(cache_dir, "processors", xxhash.xxh3_128_hexdigest(f"{llvm.identity} {triple}".encode()))
    with contextlib.suppress(OSError, ValueError, TypeError):
        return Backend(*json.loads(kept.read_bytes()))
    backend = _run_llc(f"{llvm.path}/bin/llc", triple)
    with contextlib.suppress(OSError):
        write_whole(str(kept), json.dumps(backend).encode())
    return backend


def check_processor(target: TypedTarget, backend: Backend, triple: str) -> None:
    where = f"for {triple or 'the host'}"
    if target.options.keys() & {"arch", "mcpu"}:
        with inside(".arch" if "arch" in target.options else ".mcpu"):
            # An AMD chip may carry settings, as gfx90a:xnack+ does.
            processor, *settings = target.cpu.split(":")
            if processor == "native":
                raise UserError("'native' differs from machine to machine", hint="name the processor")
            _require(processor, backend.processors, f"processor {processor!r} {where}")
            for setting in settings:
                if not setting.endswith(("+", "-")):
                    raise UserError(f"{setting!r} must end with '+' or '-'")
                _require(setting[:-1], backend.features, f"feature {setting[:-1]!r} {where}")
    for index, feature in enumerate(target.options.get("mattr", ())):
        with inside(f".mattr[{index}]"):
            if not feature.startswith(("+", "-")):
                raise UserError(f"{feature!r} must start with '+' or '-'")
            _require(feature[1:], backend.features, f"feature {feature[1:]!r} {where}")


def _require(name: str, known: list[str], what: str) -> None:
    if name not in known:
        raise UserError(f"the toolchain knows no {what}", hint=did_you_mean(name, known))


def _run_llc(llc: str, triple: str) -> Backend:
    command = [llc, "-mcpu=help", f"-mtriple={triple}"]
    try:
        ran = programs.run(command, env={})
    except OSError as error:
        raise UserError(
            f"cannot ask {llc} for its processors: {error.strerror}", exit_code=ExitCode.ENVIRONMENT
        ) from None
    said = ran.stderr.decode(errors="replace")
    processors, found, features = said.partition("Available features for this target:")
    # A back end without processors, such as SPIR-V's, lists nothing.
    if not ran.code and not said:
        return Backend([], [])
    if ran.code or not found:
        reason = said.strip().rpartition("error: ")[2].partition("\n")[0]
        raise UserError(f"the toolchain cannot compile for {triple!r}: {reason}")
    return Backend(_ENTRY.findall(processors), _ENTRY.findall(features))

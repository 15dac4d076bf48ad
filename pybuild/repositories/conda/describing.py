"""Notes in a prefix what each package has put there: for pybuild, and in conda's way."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from pybuild.repositories.conda.contents import Contents, write_contents
from pybuild.repositories.conda.environment import OVERWRITTEN
from pybuild.repositories.conda.licenses import LICENSES
from pybuild.repositories.conda.package import Package, name_in
from pybuild.repositories.conda.unpacked import PackagedFile, by_path


def describe(
    packages: Iterable[Package], store: Path, prefix: Path, files: Mapping[str, list[PackagedFile]]
) -> None:
    """`files` has each package's, by their paths in the prefix."""
    placed, bytecode, contents = by_path(files), _bytecode(prefix), {}
    for package in packages:
        index = json.loads((store / package.sha256 / "info/index.json").read_bytes())
        everything = [file.path for file in files[package.name]]
        paths = [path for path in everything if not path.startswith(f"{OVERWRITTEN}/")]
        recorded = {path: placed[path].room for path in everything if placed[path].placeholder}
        # Recording the prefix in a module removes its bytecode.
        stale = {each for path in recorded for each in bytecode[path]}

        made = {*everything, *(each for path in paths for each in bytecode[path])}
        made.add(_write_record(prefix, package, index | {"channel": package.channel, "files": paths}))
        licenses = (prefix / LICENSES / package.name).rglob("*")
        made.update(str(each.relative_to(prefix)) for each in licenses if each.is_file())
        contents[package.name] = Contents(
            package.version,
            package.build,
            [name_in(spec) for spec in index.get("depends", ())],
            [path for path in paths if path not in stale],
            sorted(made.difference(paths, stale)),
            recorded,
        )
    write_contents(prefix, contents)


def _bytecode(prefix: Path) -> defaultdict[str, list[str]]:
    """By the path of the module."""
    found = defaultdict(list)
    for compiled in prefix.glob("lib/python*/**/__pycache__/*.pyc"):
        module = compiled.parent.with_name(compiled.name.partition(".cpython-")[0] + ".py")
        found[str(module.relative_to(prefix))].append(str(compiled.relative_to(prefix)))
    return found


def _write_record(prefix: Path, package: Package, record: object) -> str:
    """By these, programs tell that they are in a conda environment, and what it holds."""
    path = f"conda-meta/{package.name}-{package.version}-{package.build}.json"
    (prefix / path).parent.mkdir(exist_ok=True)
    (prefix / path).write_text(json.dumps(record))
    return path

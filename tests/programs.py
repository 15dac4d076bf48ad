"""Programs from conda-forge that the tests run. Each is installed on first use, and changes no system.

`python tests/programs.py` brings programs.lock.json up to date with `SPECS`, for this machine's platform.
"""

import functools
from pathlib import Path

from isolation import FOLDER

from pybuild.repositories.conda.environment import Environment
from pybuild.repositories.conda.install import install
from pybuild.repositories.conda.lock import Locked, read_lock, write_lock
from pybuild.repositories.conda.package import DEFAULT_CHANNEL, OLDEST_GLIBC, host_platform
from pybuild.repositories.fetching import Fetching, RepositoryOptions

SPECS = {
    "bwrap": "bubblewrap",
    "minio": "minio-server",
    "ninja": "ninja",
    # The newest that pybuild supports.
    "python3.14": "python 3.14.* *_cp314",
    "shellcheck": "shellcheck",
}
_LOCK = str(Path(__file__).with_name("programs.lock.json"))


@functools.cache
def program(name):
    """The path of one of `SPECS`."""
    locked = read_lock(_LOCK).get(host_platform(), {}).get(name)
    assert locked and locked.specs == (SPECS[name],), f"{name} is not locked here; run: python {__file__}"
    fetching = Fetching(RepositoryOptions(str(FOLDER)))
    prefix = Path(install(Environment(name, locked.packages), name, fetching).path)
    return prefix / "bin" / name


def _relock():
    from pybuild.repositories.conda.solve import Problem, solve

    lock, platform = read_lock(_LOCK), host_platform()
    earlier, lock[platform] = lock.get(platform, {}), {}
    for name, spec in SPECS.items():
        kept = earlier[name].packages if name in earlier else ()
        packages = sorted(solve(Problem((spec,), platform), str(FOLDER), kept), key=lambda each: each.name)
        lock[platform][name] = Locked((spec,), (DEFAULT_CHANNEL,), OLDEST_GLIBC, tuple(packages))
    write_lock(_LOCK, lock)


if __name__ == "__main__":
    _relock()

"""Runs a command with the Debian packages of apt-packages.txt: `debian_packages.py COMMAND`.

Those that the system lacks are unpacked into the tests' own folder, which is laid over /usr for this command
alone. They must be in /usr, since that is all of the system that a sandboxed action sees.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from isolation import FOLDER

_INSTALL = ["install", "--yes", "--no-install-recommends"]
# apt keeps its state in our folder, and runs none of the system's hooks.
_PRIVATE_APT = """\
Dir::State::Lists "{home}/lists"; Dir::Cache "{home}"; Dir::Log "{home}"; Debug::NoLocking "true";
APT::Sandbox::User "";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""
_OVERLAY = '(cd "$0" && mount -t overlay -o lowerdir=usr:/usr overlay /usr) && exec "$@"'


def missing_of(packages):
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [name for name in packages if f"{name} installed" not in lines]


def unpacked(packages, home):
    """A folder in `home` that has the packages, and all that they need and the system lacks."""
    (home / "lists/partial").mkdir(parents=True, exist_ok=True)
    apt = ["apt-get", "-qq", "--config-file", home / "apt.conf"]

    def folder_for_plan():
        plan = subprocess.run([*apt, *_INSTALL, "--simulate", *packages], capture_output=True).stdout
        return home / hashlib.sha256(b" ".join(re.findall(rb"(?m)^Inst .*", plan))).hexdigest()[:16]

    with open(home / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        (home / "apt.conf").write_text(_PRIVATE_APT.format(home=home))
        if not folder_for_plan().exists():
            subprocess.run([*apt, "update"], check=True)
        if not (folder := folder_for_plan()).exists():
            with tempfile.TemporaryDirectory(dir=home) as scratch:
                download = ["--download-only", "-o", f"Dir::Cache::Archives={scratch}"]
                subprocess.run([*apt, *_INSTALL, *download, *packages], check=True)
                _extract(Path(scratch).glob("*.deb"), Path(scratch, "root"))
                Path(scratch, "root").rename(folder)
    return folder


def laid_over_usr(folder):
    """The start of a command line. Only that command sees the change."""
    mount = ["--mount", "sh", "-c", _OVERLAY, str(folder)]
    if not os.getuid():
        return ["unshare", *mount]
    as_before = ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
    return ["unshare", "--map-root-user", *mount, *as_before]


def _extract(archives, root):
    (root / "usr").mkdir(parents=True)
    for archive in archives:
        subprocess.run(["dpkg-deb", "--extract", archive, root], check=True)
    # On the system these are links into /usr.
    for name in "bin", "sbin", "lib", "lib64":
        if (root / name).is_dir():
            subprocess.run(["cp", "-alf", root / name, root / "usr"], check=True)


def providing(command):
    """A command line that runs `command` with the packages."""
    wanted = re.sub("#.*", "", Path(__file__).with_name("apt-packages.txt").read_text()).split()
    if not shutil.which("apt-get"):
        print("Some tests need what these Debian packages provide:", *wanted, file=sys.stderr)
    elif missing := missing_of(wanted):
        print(f"Using Debian packages from {FOLDER}/debian:", *missing, file=sys.stderr)
        try:
            prefix = laid_over_usr(unpacked(missing, FOLDER / "debian"))
            subprocess.run([*prefix, sys.executable, "--version"], stdout=subprocess.DEVNULL, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"{error}\nInstall these Debian packages, which the tests need:", *missing, file=sys.stderr)
            sys.exit(36)
        return prefix + command
    return command


if __name__ == "__main__":
    line = providing(sys.argv[1:])
    os.execvp(line[0], line)

"""Modules of Python's standard library. What is added to them suits Python 3.9."""

import re

from pybuild.repositories.conda.portable.places import OTHER_BUNDLES

_FOLLOW_THE_PREFIX = b"""

# Added by pybuild, so that the paths above are right in any folder.
import os
import sys

_prefix = os.path.abspath(sys.base_prefix)
build_time_vars = {
    name: value.replace("<base_prefix>", _prefix) if isinstance(value, str) else value
    for name, value in build_time_vars.items()
}
"""

_FIND_THE_BUNDLE = f"""

# Added by pybuild. OpenSSL knows one path for the system's authorities, and distributions differ.
def _other_bundle():
    variable, usual = _ssl.get_default_verify_paths()[:2]
    if variable not in os.environ and not os.path.exists(usual):
        return next(filter(os.path.isfile, {OTHER_BUNDLES}), None)


def _set_default_verify_paths(self):
    _SSLContext.set_default_verify_paths(self)
    if bundle := _other_bundle():
        try:
            _SSLContext.load_verify_locations(self, bundle)
        except OSError:
            pass  # OpenSSL passes over a default that it cannot read, too.


SSLContext.set_default_verify_paths = _set_default_verify_paths
_openssl_verify_paths = get_default_verify_paths


def get_default_verify_paths():
    "Return paths to default cafile and capath."
    paths = _openssl_verify_paths()
    return paths._replace(cafile=paths.cafile or _other_bundle())
""".encode()


def portable_sysconfig(content: bytes, placeholder: bytes) -> bytes:
    # With these flags, an extension that setuptools builds would record the user's cache folder, and be
    # linked by another linker than its compiler's.
    unwanted = rb"(-Wl,-rpath,|-B )%s/[\w/]*" % re.escape(placeholder)
    return re.sub(unwanted, b"", content).replace(placeholder, b"<base_prefix>") + _FOLLOW_THE_PREFIX


def portable_ssl(content: bytes) -> bytes:
    return content + _FIND_THE_BUNDLE

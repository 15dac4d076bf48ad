"""The folders that a package names, and those that it is to name instead."""

# Not even root can put a file there. Unlike a path below /dev/null, it gives the error that programs expect.
NOWHERE = b"/proc/empty"
# conda-forge builds below it. It is as long as `NOWHERE`, so one can replace the other in any file.
BUILDERS_HOME = b"/home/conda"

# By a path in the prefix. OpenSSL's own folder is not among them: the system's openssl.cnf is for another
# version, and may name modules that this one cannot load.
OF_THE_SYSTEM = {
    b"/etc/OpenCL/vendors": b"/etc/OpenCL/vendors",
    b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/cert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/certs": b"/etc/ssl/certs",
}
# For the systems that have no ca-certificates.crt: Red Hat's, SUSE, and those that follow the BSDs.
OTHER_BUNDLES = (
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def way_up(path: str) -> bytes:
    """From the folder of a file to the prefix, given its path in the prefix."""
    return b"/".join([b".."] * path.count("/")) or b"."

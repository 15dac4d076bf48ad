"""Which servers' certificates are accepted."""

import ssl


def client_context(authority: str | None = None) -> ssl.SSLContext:
    """Trusts the authorities in the PEM file `authority`, else those of the system."""
    context = ssl.create_default_context(cafile=authority)
    # From 3.13 Python wants extensions that `openssl req -x509` leaves out, and that no other client needs.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context

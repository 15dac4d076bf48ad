"""The remote flags, under Bazel's names."""

from dataclasses import dataclass, field
from typing import Literal

from pybuild.network.options import HelperOptions


@dataclass(frozen=True, slots=True)
class RemoteOptions:
    """Fields that may hold credentials stay out of `repr`. Paths are absolute."""

    # grpc://, grpcs://, http://, https:// or unix:. Empty means the executor's own cache, if there is one.
    remote_cache: str = field(default="", repr=False)
    remote_executor: str = field(default="", repr=False)
    remote_instance_name: str = ""
    # Each is NAME=VALUE, as on the command line.
    remote_header: tuple[str, ...] = field(default=(), repr=False)
    remote_cache_header: tuple[str, ...] = field(default=(), repr=False)
    remote_exec_header: tuple[str, ...] = field(default=(), repr=False)
    credential_helpers: HelperOptions = field(default_factory=HelperOptions)
    # unix:PATH, or the URL of an HTTP proxy.
    remote_proxy: str = field(default="", repr=False)
    tls_certificate: str = ""
    tls_client_certificate: str = ""
    tls_client_key: str = ""
    # Seconds that a server may stay silent.
    remote_timeout: float = 60.0
    remote_retries: int = 5
    remote_accept_cached: bool = True
    remote_cache_compression: bool = True
    remote_upload_local_results: bool = True
    remote_download_outputs: Literal["minimal", "toplevel", "all"] = "toplevel"
    remote_local_fallback: bool = False
    # Each is NAME=VALUE. An action's own properties win.
    remote_default_exec_properties: tuple[str, ...] = ()
    # By which a server knows one command's requests. Empty means a new one.
    invocation_id: str = ""

    @property
    def enabled(self) -> bool:
        return bool(self.remote_cache or self.remote_executor)

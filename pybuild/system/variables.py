"""The environment variables whose later changes a running pybuild would not see."""

# Read once, by pybuild, Python, the C library, Go, OpenSSL, gRPC, protobuf or rattler.
READ_ONCE = (
    "PYBUILD_", "HOME", "PYTHON", "LD_", "GLIBC_TUNABLES", "MALLOC_", "LOCPATH", "GCONV_PATH", "RES_OPTIONS",
    "LOCALDOMAIN", "HOSTALIASES", "GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "SSL", "OPENSSL_", "GRPC_",
    "PROTOCOL_BUFFERS_", "RATTLER_", "http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY",
    "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
)  # fmt: skip

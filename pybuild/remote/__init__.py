"""Clients of Bazel's remote protocols: the Remote Execution API over gRPC, and the HTTP cache."""

"""Bazel's dialect of Starlark on starlark-go, whose binding moves only plain data."""

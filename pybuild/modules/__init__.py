"""External repositories: what MODULE.bazel declares, and getting each when it is first needed."""

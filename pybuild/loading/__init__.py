"""From a label to the declaration of its target: repositories, .bzl files, packages and patterns."""

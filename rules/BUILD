# The built-in rules; defs.bzl exports them all.

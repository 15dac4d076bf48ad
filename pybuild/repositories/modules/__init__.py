"""MODULE.bazel and WORKSPACE: which repositories there are, and what each calls the others."""

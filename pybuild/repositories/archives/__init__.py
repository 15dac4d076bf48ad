"""Archives and git repositories: downloading, unpacking and patching."""

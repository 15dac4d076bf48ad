package(default_visibility = ["//visibility:public"])

# It can import auditwheel, pyelftools and packaging.
alias(
    name = "python",
    actual = "bin/python3",
)

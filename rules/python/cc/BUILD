load("//rules/python:headers.bzl", "python_headers")

python_headers(
    name = "headers",
    visibility = ["//visibility:public"],
)

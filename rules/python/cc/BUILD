load("//rules/python:headers.bzl", "python_headers")

package(default_visibility = ["//visibility:public"])

exports_files(["find_home.c"])

python_headers(name = "headers")

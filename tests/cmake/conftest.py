import textwrap

import pytest

MODULE = """
cmake_project = use_repo_rule("@pybuild//rules:cmake.bzl", "cmake_project")
cmake_project(name = "project", path = ".", {})
"""
BUILD = 'load("@project//:targets.bzl", "cmake_targets")\ncmake_targets()\n'


@pytest.fixture
def project(make_workspace):
    """Makes a workspace of a CMake project. Without languages, it is configured at once."""

    def make(lists, files=None, languages="NONE", attributes="", name="workspace", home="home"):
        start = f"cmake_minimum_required(VERSION 3.28)\nproject(p {languages})\nenable_testing()\n"
        start += "set(S ${CMAKE_SOURCE_DIR})\nset(B ${CMAKE_BINARY_DIR})\n"
        own = {"MODULE.bazel": MODULE.format(attributes), "BUILD.bazel": BUILD}
        own["CMakeLists.txt"] = start + textwrap.dedent(lists)
        return make_workspace(name, home).write(own | (files or {}))

    return make


@pytest.fixture(params=[{}, {"PYBUILD_SANDBOX": "plain"}], ids=["namespaces", "plain"])
def sandbox(request):
    """The variables that choose it."""
    return request.param

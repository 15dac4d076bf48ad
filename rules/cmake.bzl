"""Repository rules for what CMake builds or finds. See docs/cmake.md."""

load("//rules/cmake:repositories.bzl", _cmake_package = "cmake_package", _cmake_project = "cmake_project")

cmake_package = _cmake_package
cmake_project = _cmake_project

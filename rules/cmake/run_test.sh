#!/bin/sh
# The program of each of a CMake project's tests.
if [ ! -x "$CMAKE_TEST_PYTHON" ]; then
  echo "this test needs CMake's build folder, which only 'pybuild test' lays out" >&2
  exit 1
fi
exec "$CMAKE_TEST_PYTHON" -B -E -S "$TEST_SRCDIR/pybuild/rules/cmake/tool/run_test.py" "$@"

"""What identifies an LLVM given by --llvm=DIR."""

import os
import shutil
import time
from pathlib import Path

import pytest

from pybuild.errors import UserError
from pybuild.repositories.fetching import Fetching, RepositoryOptions
from pybuild.repositories.toolchain import installed
from pybuild.repositories.toolchain.own_llvm import in_folder
from pybuild.repositories.toolchain.repositories import provide

RULES = Path(__file__).parents[2] / "rules"
HEADER = "lib/clang/17/include/opencl-c.h"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def llvm(tmp_path):
    folder = tmp_path / "llvm"
    write(folder / "bin/clang", "#!/bin/sh\necho 'Some clang version 17.0.1 (x)'\n")
    write(folder / HEADER, "one")
    shutil.copy("/bin/true", folder / "bin/opt")
    return folder


def repository(folder, name="llvm"):
    cache = str(folder.parent / "cache")
    return provide(name, str(RULES), Fetching(RepositoryOptions(cache)), own=in_folder(str(folder), cache))


def identity(folder):
    return repository(folder).installation.identity


def settle():
    time.sleep(0.12)


def test_identity_is_content_not_place_or_time(llvm):
    copy = shutil.copytree(llvm, llvm.parent / "copy", copy_function=shutil.copy)
    write(copy / "bin/unrelated", "")
    assert identity(copy) == identity(llvm)
    assert 'LLVM_VERSION = "17.0.1"' in repository(llvm).overlay["version.bzl"]


@pytest.mark.parametrize(
    "path",
    [
        "bin/opt",
        "bin/llvm-link",
        "bin/clang.cfg",
        HEADER,
        "lib/libLLVM-17.so",
        "lib/libLLVMSupport.a",
        "include/llvm/IR/Module.h",
        "include/mlir/IR/OpBase.td",
        "include/c++/v1/vector",
        "include/zlib.h",
        "tools/mlir/include/mlir/IR/BuiltinOps.h.inc",
    ],
)
def test_a_changed_or_added_file_changes_it_and_is_watched(llvm, path):
    def status(paths):
        return [os.stat(each).st_ctime_ns if os.path.exists(each) else None for each in paths]

    settle()
    before = repository(llvm)
    stamps = status(before.watched)
    write(llvm / path, "two")
    assert identity(llvm) != before.installation.identity
    assert status(before.watched) != stamps


def test_headers_count_behind_links_and_a_loop_of_links_ends(llvm, tmp_path):
    write(tmp_path / "elsewhere/IR/Module.h", "one")
    (tmp_path / "elsewhere/IR/again").symlink_to("..")
    (llvm / "include").mkdir()
    (llvm / "include/llvm").symlink_to(tmp_path / "elsewhere")
    settle()
    before = identity(llvm)
    write(tmp_path / "elsewhere/IR/Module.h", "two")
    assert identity(llvm) != before


def test_of_a_system_prefix_only_llvms_headers_count(llvm, monkeypatch):
    monkeypatch.setattr(installed, "_SYSTEM_PREFIXES", (str(llvm),))
    before = identity(llvm)
    write(llvm / "include/zlib.h", "")
    assert identity(llvm) == before
    write(llvm / "include/mlir-c/IR.h", "")
    assert identity(llvm) != before


def test_an_edit_that_keeps_size_and_time_is_seen(llvm):
    settle()
    before, status = identity(llvm), (llvm / HEADER).stat()
    write(llvm / HEADER, "two")
    os.utime(llvm / HEADER, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert identity(llvm) != before


def test_the_libraries_that_programs_load_count(llvm):
    assert any(os.path.basename(path) == "libc.so.6" for path in repository(llvm).watched)


def test_an_untouched_llvm_is_not_read_again(llvm, monkeypatch):
    settle()
    before = identity(llvm)
    monkeypatch.delattr(installed, "blob_of_file")
    assert identity(llvm) == before


def test_it_serves_as_mlir_when_it_has_the_programs(llvm):
    write(llvm / "bin/mlir-opt", "")
    assert repository(llvm, "mlir").installation.path == str(llvm)


def test_an_unusable_folder_is_explained(llvm):
    with pytest.raises(UserError, match="has neither bin/clang nor lib/cmake"):
        repository(llvm.parent / "absent")
    write(llvm / "bin/clang", "#!/bin/sh\necho 'clang version 14.0.6'\n")
    with pytest.raises(UserError, match="it is LLVM 14, and pybuild needs 16 or later"):
        repository(llvm)


def test_any_library_that_cmake_exports_counts_and_is_linked(llvm):
    exports = """
set_target_properties(LLVMSupport PROPERTIES
  IMPORTED_LOCATION_RELEASE "${_IMPORT_PREFIX}/lib/libLLVMSupport.so.22.0git"
  )
set_target_properties(LLVMExtensions PROPERTIES
  INTERFACE_LINK_LIBRARIES "LLVMSupport;Bye"
)
set_target_properties(Bye PROPERTIES
  IMPORTED_LOCATION_RELEASE "${_IMPORT_PREFIX}/lib/libBye.a"
  )
"""
    write(llvm / "lib/cmake/llvm/LLVMExports.cmake", exports)
    write(llvm / "lib/libLLVMSupport.so.22.0git", "")
    write(llvm / "lib/libBye.a", "one")
    settle()
    before = repository(llvm)
    assert '"LLVMExtensions": {"files": ["lib/libBye.a"]' in before.overlay["exports.bzl"]
    write(llvm / "lib/libBye.a", "two")
    assert identity(llvm) != before.installation.identity
    assert str(llvm / "lib/libBye.a") in before.watched

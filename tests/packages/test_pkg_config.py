"""What the .pc files of conda packages give C and C++."""

import subprocess

import pytest
from harness import pin_without
from packages.indexes import PLACEHOLDER
from packages.test_lock import ask

SUM = "long sum(const index_t* values) { return values[0] + values[1]; }"
SUM_H = (
    "#ifdef SUM_64\ntypedef long index_t;\n#else\ntypedef int index_t;\n#endif\nlong sum(const index_t*);\n"
)
USES_SUM = "#include <sum.h>\nint main() { index_t v[] = {1, 2}; return sum(v) != 3 || sizeof *v != SIZE; }"


def pc(name, cflags="", libs="", more=""):
    text = f"prefix={PLACEHOLDER}\nName: {name}\nDescription: d\nVersion: 1\n"
    return {f"lib/pkgconfig/{name}.pc": f"{text}Cflags: {cflags}\nLibs: {libs}\n{more}\n"}


@pytest.fixture
def library(tmp_path):
    """Compiles one, from a source for each member if it is an archive."""

    def make(path, *sources, flags=()):
        output = tmp_path / path.rpartition("/")[2]
        objects = [f"{output}.{number}.o" for number in range(len(sources))]
        for source, each in zip(sources, objects, strict=True):
            subprocess.run(["gcc", "-fPIC", "-c", "-xc", "-", "-o", each], input=source.encode(), check=True)
        if path.endswith(".a"):
            subprocess.run(["ar", "rcs", output, *objects], check=True)
        else:
            subprocess.run(["gcc", "-shared", f"-L{tmp_path}", *objects, *flags, "-o", output], check=True)
        return {path: output.read_bytes()}

    return make


@pytest.fixture
def variants(library):
    narrow = library("lib/libsum.so", f"typedef int index_t; {SUM}") | pc("sum", "", "-lsum")
    wide = library("lib/libsum64.so", f"typedef long index_t; {SUM}") | pc("sum64", "-DSUM_64", "-lsum64")
    return narrow | wide | {"include/sum.h": SUM_H}


def programs(user, packages, **tests):
    """Each test is its source, then its `deps`."""
    rules = (
        f'cc_test(name = "{name}", srcs = ["{name}.c"], deps = {[f"@deps//{dep}" for dep in deps]})\n'
        for name, (_, *deps) in tests.items()
    )
    sources = {f"{name}.c": source for name, (source, *_) in tests.items()}
    ask(user, *packages).write(sources | {"BUILD": "".join(rules)}).pybuild("lock")
    return user


def sized(size):
    return USES_SUM.replace("SIZE", str(size))


def test_alternatives_are_never_merged(user, channels, library, variants):
    libs = "-lextra -Wl,--defsym,alias=main -lnowhere"
    extra = library("lib/libextra.so", "int extra() { return 0; }") | pc("extra", "-DEXTRA", libs)
    channels.add("libsum-devel", files=variants | extra)
    channels.add("stating", files=pc("stating", more="Requires: sum64"), depends=["libsum-devel"])
    loading = library("lib/libloading.so", "long sum(); long use() { return sum(0); }", flags=["-lsum64"])
    channels.add("loading", files=loading, depends=["libsum-devel"])
    channels.add("meta", depends=["libsum-devel"])
    programs(
        user,
        ["stating", "loading", "meta"],
        plain=(
            "int extra(), alias();\n" + sized("4 + extra() + !EXTRA + !*(volatile char*)alias"),
            "libsum-devel",
        ),
        chosen=(sized(8), "libsum-devel:sum64.pc"),
        narrow=(f"#ifndef EXTRA\n{sized(4)}\n#endif", "libsum-devel:libsum.so"),
        wide=(sized(8), "libsum-devel:libsum64.so"),
        stating=(sized(8), "stating"),
        loading=(sized(8), "loading"),
        meta=(sized(4), "meta"),
    ).test()


def test_what_cannot_be_used_fails_only_c_and_says_why(user, channels, variants):
    module = {"lib/python3.12/site-packages/mod.py": "", "share/word": "", "bin/tool": "#!/bin/sh\n"}
    channels.add("math", files=variants | module)
    channels.add("headers", files=pc("small") | pc("large", "-DLARGE"))
    broken = pc("needy", more="Requires: absent >= 2") | pc("old", more="Requires: sum > 1")
    broken |= pc("lacking", libs="${prefix}/lib/libgone.a") | {"lib/pkgconfig/garbage.pc": b"\xff\n"}
    channels.add("needy", files=broken, depends=["math"])
    channels.add("above", files=pc("above", more="Requires.private: absent = 3"), depends=["needy"])
    main = "int main() {}"
    labels = ["math", "headers", "needy", "needy:old.pc", "needy:lacking.pc", "needy:garbage.pc"]
    failing = {f"t{number}": (main, label) for number, label in enumerate(labels)}
    programs(user, ["above", "headers"], above=(main, "above"), **failing)
    others = """
        py_library(name = "py", deps = ["@deps//math", "@deps//needy"])
        sh_test(name = "t", srcs = ["t.sh"], data = [":py", "@deps//math:data"])
        genrule(name = "g", srcs = ["@deps//needy"], tools = ["@deps//bin:tool"], outs = ["o"], cmd = ">$@")
    """
    user.write({"others/BUILD": others, "others/t.sh": "#!/bin/sh"}).test(
        ":above", "//others/...", "@deps//..."
    )
    err = user.fails(":all", "--keep_going")
    assert "exclude each other; choose from:\n  @deps//math:sum.pc\n  @deps//math:sum64.pc\n" in err
    assert "choose from:\n  @deps//headers:large.pc\n  @deps//headers:small.pc\n" in err
    assert "@deps//needy:needy.pc cannot be used: it requires absent.pc" in err
    assert "old.pc cannot be used: pkgconf refuses it: Package dependency requirement 'sum > 1'" in err
    assert "lacking.pc cannot be used: it links lib/libgone.a" in err
    assert "garbage.pc cannot be used: pkgconf refuses it" in err


def test_compiler_flags_arrive_and_those_that_cannot_are_named(user, channels):
    cflags = (
        '-isystem ${prefix}/include/a -I"${pcfiledir}/../../include/b c" -pthread -DGONE -UGONE -U__linux__ '
        r"-include ${prefix}/include/first.h -DTEXT=\"é\ è\" -fwrapv -std=c++20 -DD=${prefix}/share -I/opt/x"
    )
    headers = {"include/a/a.h": "", "include/b c/b.h": "", "include/first.h": "enum { FIRST };"}
    channels.add("flags", files=headers | pc("flags", cflags, "-Wl,-rpath,${prefix}/lib -L/opt/lib"))
    source = """
        #include <a.h>
        #include <b.h>
        #if !defined _REENTRANT || defined GONE || defined __linux__
        #error
        #endif
        int main() { return FIRST + __builtin_strcmp(TEXT, "é è"); }
    """
    err = programs(user, ["flags"], t=(source, "flags")).test(env={"PKG_CONFIG_SYSROOT_DIR": "/else"}).err
    left_out = [line.split("'")[1] for line in err.splitlines() if line.endswith("which is left out")]
    assert left_out == ["-std=c++20", "-DD=$prefix/share", "-I/opt/x", "-L/opt/lib"]


def test_linker_flags_bear_on_the_libraries_that_follow_them(user, channels, library):
    starts = "extern int started; __attribute__((constructor)) static void start() {{ started += {}; }}"
    files = library("lib/libping.a", "int pong(); int ping() { return pong(); }", "int last() { return 7; }")
    files |= library("lib/libpong.a", "int last(); int pong() { return last(); }")
    files |= library("lib/libwhole.a", starts.format(1)) | library("lib/libunused.so", starts.format(10))
    files |= library("lib/sub/libkept.so", starts.format(100))
    files |= library("lib/libused.so", "int used() { return 0; }")
    libs = (
        "-L${prefix}/lib/sub -Wl,--as-needed -lunused -lused -Wl,--no-as-needed -lkept -lm "
        "-Wl,--start-group ${prefix}/lib/libping.a -lpong -Wl,--end-group "
        "-Wl,--whole-archive,-lwhole,--no-whole-archive -Wl,--defsym,alias=zero -rdynamic"
    )
    channels.add("links", files=files | pc("links", libs=libs))
    inner = library("lib/libinner.a", "int hidden(); int inner() { return hidden(); }")
    inner |= library("lib/libhidden.so", "int hidden() { return 0; }")
    channels.add("inner", files=inner | pc("inner", libs="-linner", more="Libs.private: -lhidden"))
    outer = pc("outer", libs="-lused", more="Requires: inner\nLibs.private: -lnowhere")
    channels.add("outer", files=outer, depends=["inner", "links"])
    linked = """
        int started, alias(), ping(), used();
        int zero() { return 0; }
        int main() { return started + alias() + ping() + used() != 108; }
    """
    static = "int inner(); int main() { return inner(); }"
    tests = {"links": (linked, "links"), "inner": (static, "inner"), "outer": (static, "outer:outer.pc")}
    programs(user, ["outer"], **tests).test()
    user.test("//...", "--linkopt=-fuse-ld=bfd")


def test_answers_are_kept_and_a_damaged_memo_is_a_miss(make_user, channels, variants):
    channels.add("sum", files=variants)
    user = programs(make_user(home="a home"), ["sum"], t=(sized(8), "sum:sum64.pc"))
    user.test()
    (memo,) = (user.home / ".cache/pybuild/pkg-config").iterdir()
    good, written = memo.read_bytes(), memo.stat().st_ino
    assert b'"/' not in good
    user.restart()
    assert user.test().ran == []
    assert memo.stat().st_ino == written
    memo.write_bytes(good.replace(b"SUM_64", b"SUM_32"))
    user.restart()
    assert user.test().ran == []
    assert memo.read_bytes() == good


def test_pkgconf_is_needed_only_for_pc_files(user, channels):
    channels.add("app")
    ask(user, "app").write({"pybuild-toolchain.json": pin_without("pkgconf")}).pybuild("lock")
    user.build()
    channels.add("app", "2.0", files=pc("app"))
    user.pybuild("lock", "--update_all")
    assert "@pkgconf" in user.build(code=None).err

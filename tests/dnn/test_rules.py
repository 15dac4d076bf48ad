"""hpvm_binary, hpvm_dnn_test and the choice of toolchain."""

import re
import struct
import subprocess

import pytest
from harness import CHECKOUT

LOAD = """
load("@pybuild//rules:defs.bzl", "hpvm_binary", "hpvm_clang_toolchain")
load("@pybuild//rules:defs.bzl", "hpvm_dnn_benchmarks", "hpvm_dnn_test")
"""

# Stands in for hpvm-clang. It copies its source, which may be a script, and appends its arguments.
DRIVER = """
#!/bin/bash
{ cat "$1"; printf '#'; printf ' %q' "$@"; } > "$2"
chmod +x "$2"
"""


@pytest.fixture
def scripted(workspace):
    """A workspace in which benchmarks are shell scripts, so that a test can make them misbehave."""
    return workspace.share_cache().write(
        {
            "MODULE.bazel": 'register_toolchains("//hpvm:no_gpu")',
            "hpvm/hpvm-clang": DRIVER,
            "hpvm/BUILD": LOAD
            + """
hpvm_clang_toolchain(name = "gpu_tools", driver = "hpvm-clang")
hpvm_clang_toolchain(name = "no_gpu_tools", driver = "hpvm-clang", test_requirements = {})
TYPE = "@pybuild//rules/hpvm:toolchain_type"
toolchain(name = "gpu", toolchain = "gpu_tools", toolchain_type = TYPE)
toolchain(name = "no_gpu", toolchain = "no_gpu_tools", toolchain_type = TYPE)
""",
        }
    )


def write_tests(workspace, cases):
    """`cases` maps a name to a benchmark's script and the attributes of its test."""
    build = LOAD
    for name, (script, attributes) in cases.items():
        workspace.write({f"{name}.cpp": f"#!/bin/bash\n{script}\n"})
        build += f'hpvm_binary(name = "{name}_cudnn", src = "{name}.cpp", codegen_target = "cudnn")\n'
        build += f'hpvm_dnn_test(name = "{name}", binary = "{name}_cudnn", {attributes})\n'
    workspace.write({"BUILD": build})


def log(workspace, name):
    return (workspace.root / "pybuild-testlogs" / name / "test.log").read_text()


def test_hpvm_clang_gets_upstreams_command_line(scripted):
    scripted.write(
        {
            "nets/a.cpp": '"@MODEL_PARAMS_DIR@a/"\n',
            "nets/conf.txt": "",
            "nets/extra.ll": "",
            "nets/BUILD": LOAD
            + """
hpvm_binary(name = "a", src = "a.cpp", conf_file = "conf.txt", model_params_dir = "../params",
            defines = ["N=1"], copts = ["-ffast-math"], linkopts = ["-lm"], bitcode = ["extra.ll"])
hpvm_binary(name = "a_cudnn", src = "a.cpp", codegen_target = "cudnn")
""",
        }
    )
    first = scripted.build("//nets:all")
    out = first.log[0]["listedOutputs"][0].partition("/nets/")[0]

    def command(name):
        text, arguments = scripted.read(f"nets/{name}").split("\n# ")
        return text, arguments.replace(out, "BIN")

    assert command("a") == (
        '"params/a/"',
        "BIN/nets/_hpvm/a/a.cpp BIN/nets/a -O3 -fno-exceptions -t tensor --conf-file nets/conf.txt"
        " -Inets -I. -IBIN -DMODEL_PARAMS_DIR=params/ -DN=1 -ffast-math -lm -b nets/extra.ll",
    )
    assert command("a_cudnn") == (
        '"nets/model_params/a/"',
        "BIN/nets/_hpvm/a_cudnn/a.cpp BIN/nets/a_cudnn -O3 -fno-exceptions -t cudnn -Inets -I. -IBIN"
        " -DMODEL_PARAMS_DIR=nets/model_params/",
    )
    assert scripted.write({"nets/conf.txt": "edited"}).build("//nets:all").ran == []
    replaced = scripted.write({"hpvm/hpvm-clang": DRIVER + "# newer\n"}).build("//nets:all", "--disk_cache=")
    assert replaced.ran == ["//nets:a", "//nets:a_cudnn"]


def test_verdicts(scripted):
    def writes(text):
        return f"printf '{text}' > final_accuracy"

    direct, table = 'accuracy = "98.7"', 'accuracies = "table.txt"'
    passing = {
        "close": (writes("98.749000"), direct),
        "listed": (writes("12.5"), table),
        "lenient": (writes("98"), direct + ', tolerance = "1"'),
        "one_core": ("echo $OMP_NUM_THREADS > final_accuracy", 'accuracy = "1"'),
        "two_cores": ("echo $OMP_NUM_THREADS > final_accuracy", 'accuracy = "2", tags = ["cpu:2"]'),
        "half_a_core": ("echo $OMP_NUM_THREADS > final_accuracy", 'accuracy = "1", tags = ["cpu:0.5"]'),
        "given": ('echo "$1$TENTHS" > final_accuracy', direct + ', args = ["98"], env = {"TENTHS": ".7"}'),
    }
    failing = {
        "better": (writes("98.750000"), direct, "0.05 higher than expected"),
        "worse": (writes("98.650000"), direct, "0.05 lower than expected"),
        "crash": (writes("98.7") + "; kill -SEGV $$", direct, "crash_cudnn ended with status 139"),
        "stale": ("true", direct + ', data = ["final_accuracy"]', "did not write final_accuracy"),
        "nan": (writes("nan"), direct, "final_accuracy:1: expected a percentage, found 'nan'"),
        "empty": (writes(""), direct, "final_accuracy:1: expected a percentage"),
        "unlisted": (writes("1"), table, "table.txt has no line for unlisted"),
        "twice": (writes("1"), table, "table.txt:4: twice is listed twice"),
    }
    write_tests(scripted, passing | {name: case[:2] for name, case in failing.items()})
    scripted.write({"table.txt": "# comment\nlisted 12.5\ntwice 1\ntwice 1\n", "final_accuracy": "98.7"})
    scripted.test(*passing, "--nocache_test_results")
    assert "accuracy 98.749, expected 98.7" in log(scripted, "close")
    result = scripted.test(*failing, code=3)
    assert "PASSED" not in result.err
    for name, (_, _, message) in failing.items():
        assert message in log(scripted, name)


@pytest.mark.parametrize(("temporary", "code"), [("missing", 1), (".", 0), ("a folder", 0)])
def test_the_script_removes_only_its_own_folder(scripted, tmp_path, temporary, code):
    write_tests(scripted, {"net": ("echo 1 > final_accuracy", 'accuracy = "1"')})
    scripted.build("net")
    runfiles = tmp_path / "runfiles"
    subprocess.run(["cp", "-rL", scripted.output("net.runfiles"), runfiles], check=True)
    (runfiles / "_main/a folder").mkdir()
    before = sorted(runfiles.rglob("*"))
    environment = {"PATH": "/usr/bin:/bin", "TEST_TMPDIR": temporary}
    assert (
        subprocess.run([scripted.output("net")], cwd=runfiles / "_main", env=environment).returncode == code
    )
    assert sorted(runfiles.rglob("*")) == before


def test_untidy_accuracy_files_give_the_clean_result(scripted, untidy):
    write_tests(scripted, {"net": ("cp written final_accuracy", 'accuracies = "table", data = ["written"]')})
    scripted.write({"table": untidy(b"net 98.7\nother 1\n"), "written": untidy(b"98.700000\n")})
    scripted.test("net", "--nocache_test_results")
    assert "accuracy 98.7, expected 98.7" in log(scripted, "net")


def test_tests_of_hpvm_clang_take_turns_on_the_gpu(scripted, tmp_path):
    script = f"mkdir {tmp_path}/gpu && sleep 0.3 && rmdir {tmp_path}/gpu && echo 1 > final_accuracy"
    write_tests(scripted, {name: (script, 'accuracy = "1"') for name in "ab"})
    flags = ["--extra_toolchains=//hpvm:gpu", "--local_resources=gpu=1", "--jobs=4", "--nocache_test_results"]
    assert "Executed 2 out of 2 tests: 2 passed" in scripted.test("a", "b", *flags).err


def test_benchmarks_of_another_repository_find_their_data(scripted):
    script = "#!/bin/bash\ncp '@MODEL_PARAMS_DIR@net/answer' final_accuracy\n"
    scripted.write(
        {
            "MODULE.bazel": """
                bazel_dep(name = "zoo")
                local_path_override(module_name = "zoo", path = "zoo")
                register_toolchains("//hpvm:no_gpu")
            """,
            "zoo/MODULE.bazel": 'module(name = "zoo")',
            "zoo/BUILD": LOAD + 'hpvm_dnn_benchmarks(accuracies = "it\'s $(true).txt")',
            "zoo/it's $(true).txt": "net 50",
            "zoo/benchmarks/net/net.cpp": script,
            "zoo/benchmarks/net/net_cudnn.cpp": script,
            "zoo/benchmarks/net/data/tuner_confs.txt": "",
            "zoo/model_params/net/answer": "50",
        }
    )
    result = scripted.test("@zoo//:dnn_benchmarks_test", "--nocache_test_results")
    assert result.err.count("PASSED") == 2


@pytest.mark.parametrize(
    ("binary", "test", "message"),
    [
        ("", 'accuracy = "1"', "needs a conf_file"),
        ('codegen_target = "cudnn", conf_file = "c"', 'accuracy = "1"', "takes no conf_file"),
        ('codegen_target = "cudnn"', 'accuracy = "1", conf_file = "c"', "conf_file has no effect on"),
        ('conf_file = "c", model_params_dir = "/data"', 'accuracy = "1"', "must be relative to the package"),
        ('conf_file = "c", model_params_dir = ".."', 'accuracy = "1"', "leaves the repository"),
        ('conf_file = "c", model_params_dir = \'a"b\'', 'accuracy = "1"', "MODEL_PARAMS_DIR cannot hold"),
        ('conf_file = "c"', "", "give either accuracy or accuracies"),
        ('conf_file = "c"', 'accuracy = "1", tolerance = "0.0"', "tolerance must be above 0"),
        ('conf_file = "c"', 'accuracy = "nan"', "accuracy must be a decimal number"),
    ],
)
def test_mistaken_attributes_are_refused(scripted, binary, test, message):
    build = (
        f'hpvm_binary(name = "a", src = "a.cpp", {binary})\nhpvm_dnn_test(name = "t", binary = "a", {test})'
    )
    assert message in scripted.write({"BUILD": LOAD + build, "a.cpp": "", "c": ""}).fails("t")


def test_cpu_toolchain_builds_in_separate_steps_and_scores_a_program(workspace):
    workspace.share_cache().write(
        {
            "BUILD": LOAD
            + """
hpvm_binary(name = "score", src = "src/score.cpp", hdrs = ["src/text.h"], conf_file = "conf.txt",
            bitcode = ["rows.ll"], data = glob(["model_params/*"]))
hpvm_dnn_test(name = "score_test", binary = "score", accuracy = "66.67")
""",
            "conf.txt": "0\n+++++\nnone 1 1 0 0\n-----\n",
            "rows.ll": "define i32 @rows() { ret i32 3 }",
            "src/text.h": "#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n",
            "src/score.cpp": """
                #include <hpvm.h>
                #include <tensor_runtime.h>
                #include "text.h"
                extern "C" int rows();
                int main() {
                  __hpvm__init();
                  void *scores = readTrainedWeights("@MODEL_PARAMS_DIR@scores", 0, rows(), 2, 1, 1);
                  computeAccuracy3(readLabels3(TEXT(MODEL_PARAMS_DIR) "labels", 3), scores);
                  return readLabels("@MODEL_PARAMS_DIR@labels", 5)[4] != 1;
                }
            """,
            "model_params/scores": struct.pack("6f", 0.9, 0.1, 0.2, 0.8, 0.6, 0.4),
            "model_params/labels": struct.pack("3I", 0, 1, 1),
        }
    )
    workspace.test("score_test", "--nocache_test_results")
    assert "accuracy 66.6667, expected 66.67" in log(workspace, "score_test")
    edited = workspace.write({"rows.ll": "define i32 @rows() { ret i32 2 }"}).build("score", "--disk_cache=")
    assert edited.made == ["_hpvm/score/linked.bc", "_hpvm/score/optimized.bc", "score"]


def test_bitcode_finds_and_changes_values_without_the_header(workspace):
    workspace.share_cache().write(
        {
            "BUILD": LOAD
            + 'hpvm_binary(name = "a", src = "a.cpp", codegen_target = "cudnn", bitcode = ["first.ll"])',
            "first.ll": "define ptr @first(ptr %tensor) {\n %data = load ptr, ptr %tensor\n ret ptr %data\n}",
            "a.cpp": """
                #include <hpvm.h>
                extern "C" void *create4DTensor(int, int, size_t, size_t, size_t, size_t);
                extern "C" float *first(void *tensor);
                int main() {
                  void *x = create4DTensor(0, 0, 1, 1, 1, 1);
                  *first(x) = 21;
                  return *first(__hpvm__tensor_add(x, x));
                }
            """,
        }
    ).pybuild("run", "a", code=42)


def test_programs_of_a_filegroup_start(workspace):
    program = "#include <hpvm.h>\nint main(int count, char **) { if (count > 1) __hpvm__tensor_relu(0); }"
    workspace.share_cache().write(
        {
            "BUILD": LOAD
            + """
hpvm_dnn_benchmarks(accuracies = "accuracies.txt")
filegroup(name = "everything", srcs = [":dnn_benchmarks"])
""",
            "benchmarks/tiny/tiny.cpp": program,
            "benchmarks/tiny/tiny_cudnn.cpp": program,
            "benchmarks/tiny/data/tuner_confs.txt": "",
        }
    ).build("everything")
    subprocess.run([workspace.output("tiny_cudnn")], check=True)


# Programs in the two styles of torch2hpvm. Each finds the larger of two numbers in each of three images.
WITH_A_GRAPH = """
    #include <hpvm.h>
    #include <tensorUtils.h>
    void leaf(void *x, void *w) {
      void *y = __hpvm__tensor_group_convolution(x, w, 0, 0, 1, 1, 1, 2);
      __hpvm__return(1, __hpvm__tensor_pool_max(y, 1, 1, 0, 0, 1, 1));
    }
    int main() {
      std::string dir_prefix = "/home/someone/net/weights/";
      void *words[3] = {readInputBatch((dir_prefix + "x").c_str(), 0, 0, 3, 2, 1, 1),
                        readTrainedWeights((dir_prefix + "ones").c_str(), 0, 2, 1, 1, 1)};
      __hpvm__init();
      __hpvm__launch(0, leaf, words);
      llvm_hpvm_invokeRtControl(words[2], (dir_prefix + "labels").c_str(), 0, 3);
    }
"""
WITHOUT_A_GRAPH = """
    #include "tensor_runtime.h"
    #include "utils.h"
    int main() {
      std::string dir_prefix = "/home/someone/net/weights/";
      llvm_hpvm_initTensorRt(0);
      void *x = readInputBatch((dir_prefix + "x").c_str(), 0, 0, 3, 2, 1, 1);
      void *ones = readTrainedWeights((dir_prefix + "ones").c_str(), 0, 2, 1, 1, 1);
      x = tensorPooling(tensorConvolution(x, ones, 0, 0, 1, 1, 1, 2), 0, 1, 1, 0, 0, 1, 1);
      x = tensorRelu(tensorTanh(tensorAdd(tensorBatchNorm(x, ones, ones, ones, ones, 0.001), x)));
      x = tensorGemmGPU(x, readTrainedWeights((dir_prefix + "identity").c_str(), 0, 1, 1, 2, 2));
      uint32_t *labels = readLabelsBatch3((dir_prefix + "labels").c_str(), 0, 3);
      dumpFinalAccuracy(computeAccuracy3(labels, tensorSoftmax(x)));
      llvm_hpvm_cleanupTensorRt();
    }
"""


def test_exported_networks_build_as_the_manual_says(workspace):
    section = (CHECKOUT / "docs/dnn.md").read_text().partition("## Networks from torch2hpvm")[2]
    build, command = (re.search(f"```{kind}\n(.*?)```", section, re.DOTALL)[1] for kind in ("starlark", "sh"))
    build = build.replace("89.4", "66.67")
    workspace.share_cache().write(
        {
            "BUILD": build,
            "net/hpvm_c.cpp": WITHOUT_A_GRAPH,
            "net/weights/x": struct.pack("6f", 0.9, 0.1, 0.2, 0.8, 0.6, 0.4),
            "net/weights/ones": struct.pack("2f", 1, 1),
            "net/weights/identity": struct.pack("4f", 1, 0, 0, 1),
            "net/weights/labels": struct.pack("3I", 0, 1, 1),
        }
    ).test("net_test", "--nocache_test_results")

    build = build.replace('codegen_target = "cudnn"', 'conf_file = "net/tuner_confs.txt"')
    workspace.write({"BUILD": build, "net/hpvm_c.cpp": WITH_A_GRAPH})
    subprocess.run(["sh", "-c", command], cwd=workspace.root / "net", check=True)
    workspace.test("net_test", "--nocache_test_results")

    workspace.write({"net/hpvm_c.cpp": "int main() {}"})
    assert "net/hpvm_c.cpp has no line with: dir_prefix" in workspace.fails("net_cudnn")

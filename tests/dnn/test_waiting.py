"""Operations wait until a result is wanted, which must not harm a program's memory or its threads."""

import pytest

BUILD = """
    load("@pybuild//rules:defs.bzl", "hpvm_binary")
    hpvm_binary(name = "program", src = "program.cpp", conf_file = "conf.txt")
"""


def run(workspace, program, operations, *arguments):
    conf = f"0\n+++++\nonly 1 1 0 0\n1 cpu {' '.join(f'{each} fp32 11' for each in operations)}\n-----\n"
    workspace.share_cache().write({"BUILD": BUILD, "program.cpp": program, "conf.txt": conf})
    return workspace.pybuild("run", "program", *arguments).out


# Each of 100 nodes adds the largest number in 4 MB that it has made, or rewritten.
LONG_SUM = """
    #include <hpvm.h>
    #include <tensorUtils.h>
    Tensor *shared;
    float number;
    Tensor *large() { return (Tensor *)create4DTensor(0, nchw, 1, 1, 1024, 1024); }
    void leaf(void *sum) {
      Tensor *term = shared ? shared : large();
      std::fill_n((float *)term->host_data, term->num_elems, ++number);
      __hpvm__return(1, __hpvm__tensor_add(sum, __hpvm__tensor_pool_max(term, 1024, 1024, 0, 0, 1, 1)));
    }
    void root(void *) {
      void *node = __hpvm__createNodeND(0, leaf);
      __hpvm__bindIn(node, 0, 0, 0);
      for (int i = 1; i < 100; i++) {
        void *next = __hpvm__createNodeND(0, leaf);
        __hpvm__edge(node, next, 1, 0, 0, 0);
        node = next;
      }
      __hpvm__bindOut(node, 0, 0, 0);
    }
    int main(int, char **argv) {
      __hpvm__init();
      if (!strcmp(argv[1], "rewritten")) shared = large();
      Tensor *words[2] = {(Tensor *)create4DTensor(0, nchw, 1, 1, 1, 1)};
      __hpvm__launch(0, root, words);
      std::ifstream status("/proc/self/status");
      std::string word;
      while (status >> word && word != "VmHWM:") {}
      status >> word;
      std::cout << *(float *)words[1]->host_data << " " << word;
    }
"""


@pytest.mark.parametrize("fate", ["freed", "rewritten"])
def test_operands_that_the_program_is_done_with_do_not_pile_up(workspace, fate):
    total, kilobytes = run(workspace, LONG_SUM, ["pool_max", "add"] * 100, "--", fate).split()
    assert total == "5050"
    assert int(kilobytes) < 150_000


# While main launches and frees, another thread fills the inputs to come, and reads a result that still waits.
LOADER = """
    #include <hpvm.h>
    #include <tensorUtils.h>
    #include <thread>
    void leaf(void *x) { __hpvm__return(1, __hpvm__tensor_add(x, x)); }
    int main() {
      __hpvm__init();
      Tensor *inputs[50];
      for (Tensor *&input : inputs) input = (Tensor *)create4DTensor(0, nchw, 1, 1, 1, 1);
      *(float *)inputs[0]->host_data = 1;
      Tensor *waiting = (Tensor *)__hpvm__tensor_add(inputs[0], inputs[0]);
      std::thread loader([&] {
        for (int i = 1; i < 50; i++) *(float *)inputs[i]->host_data = i + *(float *)waiting->host_data;
      });
      auto twice = [](Tensor *input) {
        startMemTracking();
        Tensor *words[2] = {input};
        __hpvm__launch(0, leaf, words);
        const float result = *(float *)words[1]->host_data;
        freeBatchMemory();
        return result;
      };
      for (int i = 0; i < 50; i++) twice(inputs[0]);
      loader.join();
      std::cout << twice(inputs[49]);
    }
"""


def test_another_thread_may_use_host_data_during_launches(workspace):
    assert run(workspace, LOADER, ["add"], "--features=tsan") == "102"

"""One of CTest's tests, the cases that one program lists after the build, or a target that runs lit."""

load(":members.bzl", "MEMBER_ATTRS", "member")
load(":setup.bzl", "BUILD_FOLDER", "absolute", "work_folder")
load(":steps.bzl", "ProjectInfo", "layers_of")

visibility("//rules/cmake")

def _cmake_test(ctx):
    project = ctx.attr.project[ProjectInfo]
    setup, test = project.setup, project.graph["tests"][ctx.label.name]

    # CTest's tests do not say what they need, and may count on all default targets.
    layers = project.default if test["after"] == None else layers_of(project, test["after"])
    environment = {name: value for name, value in setup.env.items() if name != "HOME"} | {
        "CMAKE_TEST": json.encode([test["kind"]] + test["arguments"]),
        "CMAKE_TEST_BUILD": BUILD_FOLDER,
        "CMAKE_TEST_PYTHON": absolute(ctx.file._python),
    }
    return [
        DefaultInfo(
            executable = ctx.file._launcher,
            files = depset(),
            runfiles = ctx.runfiles([ctx.file._python, ctx.file._runner], transitive_files = setup.tools),
        ),
        RunEnvironmentInfo(environment = environment),
        # What a program looks for in vain cannot be told from its text.
        testing.ExecutionInfo(setup.requirements, work_folder = work_folder(ctx, setup, layers = layers, seeks_any_name = True)),
        member(ctx),
    ]

cmake_test = rule(
    implementation = _cmake_test,
    doc = "A test of a CMake project.",
    attrs = MEMBER_ATTRS | {
        "_launcher": attr.label(default = Label(":run_test.sh"), allow_single_file = True),
        "_runner": attr.label(default = Label(":tool/run_test.py"), allow_single_file = True),
    },
    fragments = ["cpp"],
    test = True,
)

"""`ctx.actions`: how a rule declares files and the actions that make them."""

import functools
from collections.abc import Collection
from typing import Any

from pybuild.api.action import Action, SpawnAction, SymlinkAction, TemplateAction, WriteAction
from pybuild.api.args import Args
from pybuild.api.configuration import Configuration
from pybuild.api.definitions import refuse_unsupported
from pybuild.api.depset import EMPTY, Depset, depset
from pybuild.api.expansion import callable_path
from pybuild.api.file import File, Shape, file_set
from pybuild.api.label import Label, check_path, is_plain_path, join
from pybuild.api.runfiles import FilesToRun
from pybuild.api.work_folder import WORK_FOLDER, WorkFolder, absolute, work_folder
from pybuild.errors import UserError, did_you_mean
from pybuild.starlark.host import HostObject
from pybuild.starlark.signatures import call_checked

Inputs = list[File] | Depset | None
Tools = list[File | FilesToRun | Depset] | Depset | None
# The tags of a target that its actions take on.
_ACTION_TAGS = (
    "no-", "requires-", "block-", "supports-", "local", "cpu:", "resources:", "device:", "depends-on-",
    "host-independent",
)  # fmt: skip


def exec_properties(properties: dict[str, str], group: str | None) -> tuple[tuple[str, str], ...]:
    """A key `group.name` counts only for the actions of that group, and there before a plain `name`."""
    if not properties:
        return ()
    own = {key.partition(".")[2]: value for key, value in properties.items() if key.startswith(f"{group}.")}
    return tuple(sorted(({key: value for key, value in properties.items() if "." not in key} | own).items()))


@functools.lru_cache(maxsize=256)
def _shared_set(*requirements: str) -> frozenset[str]:
    """Most actions have the same few requirements, and even an empty set is large."""
    return frozenset(requirements)


def _worker_protocol(requirements: dict[str, str]) -> str:
    """A multiplex worker can also be given one request at a time."""
    if "1" not in (requirements.get("supports-workers"), requirements.get("supports-multiplex-workers")):
        return ""
    protocol = requirements.get("requires-worker-protocol", "proto")
    if protocol not in ("json", "proto"):
        raise UserError(f'requires-worker-protocol must be "json" or "proto", not "{protocol}"')
    return protocol


def _resource_tags(amounts: dict[str, int | float]) -> list[str]:
    """`amounts` is what the function `resource_set` returned. The scheduler counts only processors."""
    for name in sorted(amounts.keys() - {"cpu", "local_test", "memory"}):
        raise UserError(f"resource_set returned '{name}', which is none of cpu, local_test and memory")
    return [f"cpu:{amounts['cpu']:f}"] if "cpu" in amounts else []


def _check_shortcut(words: list[str | File], source: File | None, depfile: File | None) -> None:
    if not (source and depfile):
        raise UserError("an action with a 'shortcut' needs a 'shortcut_source' and a 'depfile'")
    for word in words:
        if isinstance(word, File) and (word.installation or not word.is_source):
            hint = "add any other file to 'tools', and give its path here"
            raise UserError(f"'shortcut' takes strings and source files, not {word.short_path}", hint=hint)


class _TemplateDict(HostObject):
    starlark_type = "TemplateDict"
    methods = ("add", "add_joined")

    def __init__(self) -> None:
        self.entries: dict[str, str] = {}

    def add(self, key: str, value: str) -> "_TemplateDict":
        self.entries[key] = value
        return self

    def add_joined(self, key: str, values: Depset, **options: Any) -> "_TemplateDict":
        return self.add(key, Args().add_joined(values, omit_if_empty=False, **options).expand(None)[0])

    def starlark_getattr(self, name: str) -> Any:
        # The prelude asks for `items_to_map` here as it does of Args.
        return Args().starlark_getattr(name)


class ActionFactory(HostObject):
    starlark_type = "actions"
    transient = True
    takes_nul = ("write", "expand_template")
    methods = (
        "args", "declare_directory", "declare_file", "declare_shareable_artifact", "declare_symlink",
        "do_nothing", "expand_template", "run", "run_shell", "symlink", "template_dict", "work_folder",
        "write",
    )  # fmt: skip

    def __init__(
        self, label: Label, configuration: Configuration, values: dict[str, Any], exec_groups: Collection[str]
    ) -> None:
        self._exec_groups = exec_groups
        self._label = label
        self._configuration = configuration
        self._values = values
        self._args: list[Args] = []
        self.declared: dict[str, File] = {}
        self.registered: list[Action] = []
        # The programs among the rule's attributes, so that naming one brings its runfiles along.
        self.programs: dict[File, FilesToRun] = {}

    def declare_file(self, filename: str, *, sibling: File | None = None) -> File:
        return self.declare(filename, sibling, Shape.FILE)

    def declare_directory(self, filename: str, *, sibling: File | None = None) -> File:
        return self.declare(filename, sibling, Shape.DIRECTORY)

    def declare_symlink(self, filename: str, *, sibling: File | None = None) -> File:
        return self.declare(filename, sibling, Shape.SYMLINK)

    def declare_shareable_artifact(self, path: str) -> File:
        """A file outside any package. Every target that declares it must make it by the same action."""
        return self._declare(path, "", Shape.FILE)

    def declare(self, name: str, sibling: File | None, shape: Shape) -> File:
        folder = package = self._label.folder
        if sibling:
            folder = sibling.path.removeprefix(sibling.root_path).lstrip("/").rpartition("/")[0]
            if package and not (folder + "/").startswith(package + "/"):
                raise UserError(f"the sibling {sibling.short_path} is outside this package")
        return self._declare(name, folder, shape)

    def _declare(self, name: str, folder: str, shape: Shape) -> File:
        if not is_plain_path(name):
            if name[:1] != "/":
                name = "/".join(part for part in name.split("/") if part not in (".", ""))
            check_path("file name", name or ".")
        bin_dir = self._configuration.bin_dir
        path = f"{bin_dir}/{join(folder, name)}"
        file = self.declared.get(path)
        if file is None:
            file = self.declared[path] = File(bin_dir, path, self._label, shape)
        elif file.shape is not shape:
            raise UserError(f"'{name}' is already declared as a {file.shape.value}")
        return file

    def args(self) -> Args:
        self._args.append(Args())
        return self._args[-1]

    def template_dict(self) -> _TemplateDict:
        return _TemplateDict()

    work_folder = staticmethod(work_folder)

    def do_nothing(self, *, mnemonic: str, inputs: Inputs = None) -> None:
        """An action with no output is never needed."""

    def write(
        self, output: File, content: str | Args, is_executable: bool = False, *, mnemonic: str | None = None
    ) -> None:
        directories = depset(content.directories()) if isinstance(content, Args) else EMPTY
        self.register(
            WriteAction,
            [output],
            mnemonic=mnemonic or "FileWrite",
            required=directories,
            text=content,
            executable=is_executable,
        )

    def expand_template(
        self,
        *,
        template: File,
        output: File,
        substitutions: dict[str, str] | None = None,
        is_executable: bool = False,
        computed_substitutions: _TemplateDict | None = None,
    ) -> None:
        self.register(
            TemplateAction,
            [output],
            mnemonic="TemplateExpand",
            required=depset([template]),
            template=template,
            replacements=(substitutions or {})
            | (computed_substitutions.entries if computed_substitutions else {}),
            executable=is_executable,
        )

    def symlink(
        self,
        *,
        output: File,
        target_file: File | None = None,
        target_path: str | None = None,
        is_executable: bool = False,
        progress_message: str | None = None,
    ) -> None:
        if (target_file is None) == (target_path is None):
            raise UserError("symlink() takes either target_file or target_path")
        if (target_path is not None) != output.is_symlink:
            raise UserError(
                "an output from declare_symlink() goes with target_path, any other with target_file"
            )
        if target_file and target_file.is_directory != output.is_directory:
            raise UserError("symlink() needs the output and target_file to be both files or both directories")
        output.installation = target_file.installation if target_file else None
        self.register(
            SymlinkAction,
            [output],
            mnemonic="Symlink",
            required=depset([target_file]) if target_file else EMPTY,
            progress_message=progress_message or "",
            target=target_file or target_path,
            executable=is_executable,
        )

    def run(
        self,
        *,
        outputs: list[File],
        executable: File | FilesToRun | str,
        inputs: Inputs = None,
        tools: Tools = None,
        arguments: list[str | Args] | None = None,
        mnemonic: str | None = None,
        progress_message: str | None = None,
        use_default_shell_env: bool = False,
        env: dict[str, str] | None = None,
        execution_requirements: dict[str, str] | None = None,
        input_manifests: list[Any] | None = None,
        exec_group: str | None = None,
        shadowed_action: Any = None,
        resource_set: dict[str, int | float] | None = None,
        toolchain: str | Label | None = None,
        unused_inputs_list: File | None = None,
        depfile: File | None = None,
        depfile_inputs: Inputs = None,
        depfile_attribute: str = "",
        shortcut: list[str | File] | None = None,
        shortcut_source: File | None = None,
        work_folder: WorkFolder | None = None,
        layer: File | None = None,
    ) -> None:
        refuse_unsupported("run", shadowed_action=shadowed_action)
        if exec_group is not None and exec_group not in (*self._exec_groups, "test"):
            hint = did_you_mean(exec_group, self._exec_groups)
            raise UserError(f"this rule has no exec group '{exec_group}'", hint=hint)
        for name, listing in (
            ("depfile", depfile),
            ("unused_inputs_list", unused_inputs_list),
            ("layer", layer),
        ):
            if listing and listing not in outputs:
                raise UserError(f"'{name}' must be one of the action's outputs")
        if layer and not (work_folder and layer.is_directory):
            raise UserError("a 'layer' is a directory, and goes with a 'work_folder'")
        if work_folder and (depfile or unused_inputs_list):
            raise UserError("an action with a 'work_folder' takes neither 'depfile' nor 'unused_inputs_list'")
        if shortcut:
            _check_shortcut(shortcut, shortcut_source, depfile)
        all_tools: list[Any] = [tools] if isinstance(tools, Depset) else list(tools or ())
        if not isinstance(executable, str):
            all_tools.append(executable)
            program = executable.executable if isinstance(executable, FilesToRun) else executable
            if program is None:
                raise UserError("'executable' is the files_to_run of a target that is not executable")
            executable = absolute(program.path) if work_folder else callable_path(program.path)
        required, prunable = self._tool_files(all_tools), file_set("depfile_inputs", depfile_inputs)
        declared = file_set("inputs", inputs)
        worker_protocol = _worker_protocol(execution_requirements) if execution_requirements else ""
        worker_files = required if worker_protocol else EMPTY
        if unused_inputs_list:
            prunable = depset(transitive=[declared, prunable])
        elif depfile:
            required = depset(transitive=[declared, required])
        else:
            required, prunable = depset(transitive=[declared, prunable, required]), EMPTY
        tags = [tag for tag in self._values.get("tags", ()) if tag.startswith(_ACTION_TAGS)]
        if resource_set:
            tags += _resource_tags(resource_set)
        self.register(
            SpawnAction,
            outputs,
            mnemonic=mnemonic or "Action",
            progress_message=progress_message or "",
            required=required,
            prunable=work_folder.layers if work_folder else prunable,
            work=work_folder,
            layer=layer,
            cwd=f"{WORK_FOLDER}/{work_folder.cwd}".rstrip("/") if work_folder else "",
            arguments=(executable, *(arguments or ())),
            environment=(self._configuration.default_shell_env if use_default_shell_env else {})
            | (env or {}),
            requirements=_shared_set(*tags, *(execution_requirements or ())),
            exec_properties=exec_properties(self._values.get("exec_properties", {}), exec_group),
            depfile=depfile,
            unused_inputs_list=unused_inputs_list,
            depfile_attribute=depfile_attribute,
            worker_protocol=worker_protocol,
            worker_files=worker_files,
            shortcut=tuple(shortcut) if shortcut else (),
            shortcut_source=shortcut_source if shortcut else None,
        )

    def run_shell(self, *, command: str, arguments: list[str | Args] | None = None, **options: Any) -> None:
        if "executable" in options:
            raise UserError("run_shell() has no parameter 'executable'")
        # The empty word is $0, so that the arguments start at $1.
        words = ["-c", command, *(["", *arguments] if arguments else ())]
        call_checked("run_shell", self.run, [], {"executable": "/bin/bash", "arguments": words, **options})

    def _tool_files(self, tools: list[File | FilesToRun | Depset]) -> Depset:
        files: list[File] = []
        sets: list[Depset] = []
        for tool in tools:
            if isinstance(tool, Depset):
                sets.append(file_set("tools", tool))
                # Only a set's own members are looked up, which keeps this from walking a deep one.
                known = [self.programs[x] for x in tool.children if x in self.programs]
                files += [file for program in known for file in program.inputs()]
            else:
                program = self.programs.get(tool, tool) if isinstance(tool, File) else tool
                files += [program] if isinstance(program, File) else program.inputs()
        return depset(files, transitive=sets)

    def register(self, kind: type[Action], outputs: list[File], **details: Any) -> None:
        if not outputs:
            raise UserError("an action needs at least one output")
        for file in outputs:
            if self.declared.get(file.path) is not file:
                raise UserError(f"{file.short_path} cannot be an output: this target did not declare it")
            if file.action:
                raise UserError(f"{file.short_path} is already the output of another action")
        self.registered.append(kind(owner=self._label, output_files=tuple(dict.fromkeys(outputs)), **details))

    def finish(self) -> None:
        for args in self._args:
            args.freeze()
        if orphans := [file.short_path for file in self.declared.values() if not file.action]:
            raise UserError(f"no action makes the declared file {', '.join(orphans)}")

"""Actions: the steps that make files. These only describe; pybuild.execution performs them."""

from dataclasses import dataclass, field
from typing import Any

from pybuild.api.args import Args
from pybuild.api.depset import EMPTY, Depset
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.api.runfiles import Runfiles
from pybuild.api.work_folder import WorkFolder
from pybuild.starlark.host import HostObject
from pybuild.starlark.strings import to_bytes

DEFAULT_PATH = "/usr/bin:/bin:/usr/local/bin"


@dataclass(eq=False, slots=True, kw_only=True)
class Action(HostObject):
    starlark_type = "Action"
    fields = ("argv", "content", "env", "inputs", "mnemonic", "outputs", "substitutions")

    owner: Label
    mnemonic: str
    output_files: tuple[File, ...]
    # Every file here always counts.
    required: Depset = EMPTY
    # These count only when the action says that it read them.
    prunable: Depset = EMPTY
    progress_message: str = ""

    def __post_init__(self) -> None:
        for file in self.output_files:
            file.action = self

    @property
    def path(self) -> str:
        """Its first output's path, by which it is known from one build to the next."""
        return self.output_files[0].path

    @property
    def inputs(self) -> Depset:
        return Depset((self.required, self.prunable), File) if self.prunable else self.required

    @property
    def outputs(self) -> Depset:
        return Depset(self.output_files, File)

    @property
    def description(self) -> str:
        if not self.progress_message:
            return f"{self.mnemonic} {self.output_files[0].short_path}"
        text = self.progress_message.replace("%{label}", str(self.owner))
        if "%{input}" in text and (inputs := self.inputs.to_list()):
            text = text.replace("%{input}", inputs[0].short_path)
        return text.replace("%{output}", self.output_files[0].short_path)

    # What analysis tests look at. Each kind of action has some of them.

    @property
    def argv(self) -> list[str] | None:
        return None

    @property
    def env(self) -> dict[str, str] | None:
        return None

    @property
    def content(self) -> str | None:
        return None

    @property
    def substitutions(self) -> dict[str, str] | None:
        return None


@dataclass(eq=False, slots=True, kw_only=True)
class SpawnAction(Action):
    """Runs a command."""

    arguments: tuple[str | Args, ...]
    environment: dict[str, str]
    # Tags and execution requirements, such as "no-sandbox".
    requirements: frozenset[str] = frozenset()
    exec_properties: tuple[tuple[str, str], ...] = ()
    # The output that names the inputs that were read, in Make's syntax.
    depfile: File | None = None
    # The output that names the inputs that were not read, one to a line.
    unused_inputs_list: File | None = None
    # The attribute in which a missing input should have been declared.
    depfile_attribute: str = ""
    # "proto" or "json" if its tool can be a persistent worker, and then the files that the tool is made of.
    worker_protocol: str = ""
    worker_files: Depset = EMPTY
    # For --fast_recompile: the start of a command that makes the outputs sooner after an edit to that source.
    shortcut: tuple[str | File, ...] = ()
    shortcut_source: File | None = None
    # Its layers are then what is `prunable`. The output `layer` takes all that the command changes there.
    work: WorkFolder | None = None
    layer: File | None = None
    # Where it starts, relative to the execution root.
    cwd: str = ""
    timeout: float | None = None
    # The time between SIGTERM and SIGKILL.
    grace_seconds: float = 0.0
    # Whether its output is shown while it runs.
    streamed: bool = False

    @property
    def written_files(self) -> tuple[File, ...]:
        """The outputs that the command makes itself."""
        return self.output_files

    @property
    def inspected_files(self) -> tuple[File, ...]:
        """The outputs that pybuild reads, and so never leaves on a server."""
        listing = self.unused_inputs_list if self.prunable else None
        return tuple(filter(None, (self.depfile, listing, self.layer)))

    @property
    def argv(self) -> list[str]:
        return [
            w for part in self.arguments for w in (part.expand(None) if isinstance(part, Args) else (part,))
        ]

    @property
    def env(self) -> dict[str, str]:
        return self.environment


@dataclass(eq=False, slots=True, kw_only=True)
class TestAction(SpawnAction):
    """One run of one shard of a test. It may fail without failing the build.

    Its outputs are the folder that the test writes to, and its log.
    """

    attempts: int = 1
    # Run it even if it has passed before.
    always_run: bool = False
    shard: int = 0
    run: int = 0
    # Where its results are shown, relative to the execution root.
    log_folder: str
    # Its `metric_directions`. The test cannot see them, so they are not in its key.
    directions: tuple[tuple[str, str], ...] = ()
    # What makes its timings worthless, such as "coverage".
    slowed_by: str = ""

    @property
    def written_files(self) -> tuple[File, ...]:
        return self.output_files[:1]

    inspected_files = written_files


@dataclass(eq=False, slots=True, kw_only=True)
class WriteAction(Action):
    text: str | Args
    executable: bool = False

    @property
    def content(self) -> str:
        return self.text if isinstance(self.text, str) else self.text.file_content(None)


@dataclass(eq=False, slots=True, kw_only=True)
class TemplateAction(Action):
    template: File
    replacements: dict[str, str]
    executable: bool = False

    @property
    def substitutions(self) -> dict[str, str]:
        return self.replacements

    @property
    def content(self) -> str | None:
        from pybuild.api.subrule import running_context

        # Through the engine, so that an edit to the template repeats the analysis that looked at it.
        reader = running_context.get()
        text = reader.read_source(self.template) if reader and self.template.origin else None
        return None if text is None else self.fill(text).decode(errors="replace")

    def fill(self, template: bytes) -> bytes:
        for old, new in self.replacements.items():
            template = template.replace(to_bytes(old), to_bytes(new))
        return template


@dataclass(eq=False, slots=True, kw_only=True)
class SymlinkAction(Action):
    # A file whose content the output shares, or the text of a link.
    target: File | str
    # Whether the file must be executable already.
    executable: bool = False
    # Whether the output is run, as a rule's executable or by the rule's word.
    is_program: bool = False

    def __post_init__(self) -> None:
        Action.__post_init__(self)
        self.is_program = self.is_program or self.executable


@dataclass(eq=False, slots=True, kw_only=True)
class RunfilesAction(Action):
    """Lays out a program's runfiles beside it."""

    runfiles: Runfiles
    # The content of `_repo_mapping`, which tells runfiles libraries each repository's names for the others.
    repo_mapping: bytes = b""
    # Links at the top of the tree, each to the folder of a repository.
    other_names: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False, slots=True, kw_only=True)
class ReportAction(Action):
    """Collects the results of tests, whether they pass or not."""

    # The runs of each test; none for a test that is skipped.
    tests: dict[Any, tuple[TestAction, ...]] = field(default_factory=dict)
    # Which format each output has.
    formats: tuple[str, ...] = ()

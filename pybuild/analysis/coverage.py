"""What the collector of coverage is given: after each test, and once for the code that no test needs."""

from collections.abc import Iterable
from typing import NamedTuple

from pybuild.analysis.run_under import require_program
from pybuild.api.action import DEFAULT_PATH, SpawnAction, WriteAction
from pybuild.api.configuration import Configuration
from pybuild.api.coverage import gathered
from pybuild.api.depset import Depset, depset
from pybuild.api.file import OUTPUT_ROOT, File
from pybuild.api.label import Label
from pybuild.api.target import Target

COLLECTOR = Label("pybuild", "rules/coverage", "collector")
_WITH_NO_COUNTS = 'empty=$(mktemp -d) && COVERAGE_DIR=$empty "$COVERAGE_COLLECTOR" && rm -r "$empty"'


class Collection(NamedTuple):
    environment: dict[str, str]
    inputs: Depset


def collection(collector: Target, targets: Iterable[Target], beside: File) -> Collection:
    """For the sources of `targets`. Its lists are written beside the file `beside`."""
    info = gathered(targets, [], []).members
    sources, metadata = info["instrumented_files"], info["metadata_files"]
    manifest, listing = _listing(beside, "sources", sources), _listing(beside, "metadata", metadata)
    environment = {
        "COVERAGE": "1",
        "COVERAGE_COLLECTOR": require_program(collector).path,
        "COVERAGE_MANIFEST": manifest.path,
        "COVERAGE_METADATA": listing.path,
    }
    inputs = depset([manifest, listing, *collector.files_to_run.inputs()], transitive=[metadata])
    return Collection(environment, inputs)


def sources_of(targets: Iterable[Target]) -> list[File]:
    return list(gathered(targets, [], []).members["instrumented_files"].to_list())


def baseline(collector: Target, targets: list[Target], configuration: Configuration) -> File:
    """An lcov file in which no line of `targets` is reached."""
    root = f"{OUTPUT_ROOT}/{configuration.short_id}/coverage"
    output = File(root, f"{root}/baseline.dat", COLLECTOR)
    environment, inputs = collection(collector, targets, output)
    SpawnAction(
        owner=COLLECTOR,
        mnemonic="BaselineCoverage",
        progress_message="Listing the lines that no test needs",
        output_files=(output,),
        required=depset(sources_of(targets), transitive=[inputs]),
        arguments=("/bin/bash", "-c", _WITH_NO_COUNTS),
        environment=environment | {"PATH": DEFAULT_PATH, "COVERAGE_OUTPUT_FILE": output.path},
    )
    return output


def _listing(beside: File, name: str, files: Depset) -> File:
    listing = File(beside.root_path, f"{beside.path}.{name}", beside.owner)
    text = "".join(f"{path}\n" for path in sorted({file.path for file in files.to_list()}))
    WriteAction(owner=beside.owner, mnemonic="FileWrite", output_files=(listing,), text=text)
    return listing

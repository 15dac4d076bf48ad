"""What an attribute asks of the targets that it names."""

from pybuild.api.attribute import Attribute
from pybuild.api.label import Label
from pybuild.api.providers import satisfies
from pybuild.api.rule import MACRO_ONLY, PackageGroup, Rule
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import UserError
from pybuild.loading.loader import Loader, covers
from pybuild.loading.package import PRIVATE, PUBLIC


def is_visible(
    loader: Loader, label: Label, visibility: tuple[Label, ...], viewer: Label
) -> Computation[bool]:
    """Whether the target `label` may be used in the package of `viewer`."""
    if label.shares_package_with(viewer) and MACRO_ONLY not in visibility:
        return True
    pending = list(visibility)
    for entry in pending:
        if entry is PUBLIC[0]:
            return True
        if entry.name == "__pkg__":
            visible = entry.shares_package_with(viewer)
        elif entry.name == "__subpackages__":
            visible = entry.repo_name == viewer.repo_name and covers(
                f"//{entry.package}/...".replace("///", "//"), viewer.package
            )
        elif entry is PRIVATE[0] or entry is MACRO_ONLY:
            visible = False
        else:
            group = yield (loader.declaration, entry)
            if not isinstance(group, PackageGroup):
                raise UserError(f"{entry}, in the visibility of {label}, is not a package_group")
            pending += [included for included in group.includes if included not in pending]
            visible = group_contains(group, viewer)
        if visible:
            return True
    return False


def group_contains(group: PackageGroup, viewer: Label) -> bool:
    repository = f"@{viewer.repo_name}"

    def holds(specification: str) -> bool:
        return specification == "public" or covers(specification.removeprefix(repository), viewer.package)

    excluded = any(holds(entry[1:]) for entry in group.packages if entry.startswith("-"))
    return not excluded and any(map(holds, group.packages))


def check_testonly(rule: Rule, label: Label, target: Target) -> None:
    # An alias is for tests only exactly when what it stands for is. As in Bazel, a rule's outputs never are.
    if (
        target.rule
        and not target.is_file
        and target.rule.value("testonly")
        and not rule.value("testonly")
        and rule.kind.name != "alias"
    ):
        raise UserError(f"{label} is for tests only", hint="set testonly = True on this target too")


def check_dependency(rule: Rule, attribute: Attribute, label: Label, target: Target) -> None:
    check_testonly(rule, label, target)
    if target.is_file:
        if not attribute.allow_files and not (attribute.executable and target.rule):
            raise UserError(f"{label} is a file, and only rules are allowed here")
        _check_endings(attribute, label, target)
    elif not (target.rule and target.rule.kind.name in attribute.allow_rules):
        if attribute.providers and not satisfies(target.providers, attribute.providers):
            wanted = " or ".join(" and ".join(p.name for p in choice) for choice in attribute.providers)
            raise UserError(f"{target.rule or label} does not provide {wanted}")
        if attribute.allow_rules and not attribute.providers:
            raise UserError(f"{target.rule or label} is not one of: {', '.join(attribute.allow_rules)}")
        if not attribute.providers and not attribute.executable:
            _check_endings(attribute, label, target)
    if attribute.single_file and (count := len(target.files.to_list())) != 1:
        raise UserError(f"{label} must give exactly one file, not {count}")
    if attribute.executable and not target.files_to_run.executable:
        raise UserError(f"{label} is not executable")


def _check_endings(attribute: Attribute, label: Label, target: Target) -> None:
    endings = attribute.allow_files
    if isinstance(endings, bool):
        return
    files = target.files.to_list()
    if files and not any(file.path.endswith(endings) or file.is_directory for file in files):
        verb = "is not" if target.is_file else "does not give"
        raise UserError(f"{label} {verb} a file that ends in {', '.join(endings)}")

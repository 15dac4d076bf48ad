"""Chooses a toolchain for each type that a rule needs."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from pybuild.analysis import warnings
from pybuild.analysis.platforms import Configured, Platforms
from pybuild.api.configuration import Configuration
from pybuild.api.coverage import passes_filter
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import ConfigMatchingInfo, DeclaredToolchainInfo, ToolchainInfo, ToolchainTypeInfo
from pybuild.api.rule import Rule, ToolchainRequirement
from pybuild.api.target import Target, Warnings
from pybuild.engine.memo import Computation
from pybuild.errors import UserError, first_few
from pybuild.loading.loader import Loader
from pybuild.loading.patterns import Patterns, parse_pattern
from pybuild.loading.predeclared import builtin_table
from pybuild.repositories.modules.declarations import Registration


class _Resolution(NamedTuple):
    toolchain: Target | None
    # Whether the typed target had a part in it.
    uses_target: bool
    # A warning of what was not tried.
    unseen: str
    # Why each toolchain of the type was turned down or taken.
    verdicts: tuple[str, ...]


class ToolchainResolver:
    def __init__(
        self, loader: Loader, patterns: Patterns, configured: Configured, platforms: Platforms
    ) -> None:
        self._loader = loader
        self._patterns = patterns
        self._configured = configured
        self._platforms = platforms
        self._repositories = loader.repositories

    def resolve_all(
        self,
        requirements: tuple[ToolchainRequirement, ...],
        configuration: Configuration,
        user: Label | None = None,
    ) -> Computation[tuple[dict[Label, Any], bool, Warnings]]:
        """The ToolchainInfo of each type, whether the typed target had a part in any, and their warnings."""
        given: list[Warnings] = []
        infos: dict[Label, Any] = {}
        uses_target = False
        for requirement in requirements:
            type = requirement.toolchain_type
            toolchain, used_target, unseen, verdicts = yield (self._resolve, type, configuration)
            debug = configuration["toolchain_resolution_debug"]
            if debug and any(passes_filter(debug, str(label)) for label in (type, user) if label):
                yield (self._explain, type, configuration.platform, verdicts)
            if toolchain is None and requirement.mandatory:
                raise UserError(
                    f"no toolchain of type {type} suits the platform {configuration.platform.lstrip('@')}",
                    hint=unseen
                    or "add one with register_toolchains() in MODULE.bazel, or with --extra_toolchains",
                )
            infos[type] = toolchain and toolchain.providers[ToolchainInfo]
            uses_target |= used_target
            given += [toolchain.warnings] if toolchain else []
            given += [{unseen: type}] if unseen else []
        return infos, uses_target, warnings.merged(given)

    def chosen(self, type: Label, configuration: Configuration) -> Computation[Target | None]:
        """The target that gives the toolchain of a type."""
        toolchain: Target | None = (yield (self._resolve, type, configuration))[0]
        return toolchain

    def check_extra(self, configuration: Configuration) -> Computation[None]:
        """A mistake in --extra_toolchains is an error even where no rule looks for a toolchain."""
        for text in configuration["extra_toolchains"]:
            try:
                for label in (yield from self._expand(text, "")):
                    yield from self._offer(label, configuration)
            except UserError as error:
                raise UserError(
                    f"--extra_toolchains={text}: {error.message}", error.location, error.hint, error.exit_code
                ) from None

    def passed_over(self, label: Label, configuration: Configuration) -> Computation[list[str]]:
        """For a built-in toolchain that rules use without resolving its type: what they leave unused."""
        type_text = builtin_table()["fixed_toolchains"].get(str(label))
        if not type_text:
            return []
        type = LabelParser("", "").parse(type_text)
        registered = [each[:2] for group in self._registered(type) for each in group if each.is_at_hand]
        present = {"", "pybuild", *(owner for _, owner in registered)}
        extra = [(text, "") for text in reversed(configuration["extra_toolchains"])]
        builtin = LabelParser("pybuild", "").parse(builtin_table()["toolchains"][str(type)])
        instead = f"rules that call the built-in compiler themselves take no other toolchain of type {type}"
        found = []
        for text, owner in (*extra, *registered):
            try:
                holder = parse_pattern(text, self._repositories.parser(owner, "")).repo_name
                # Looking into another repository would fetch it, for nothing but this warning.
                if holder not in present and (text, owner) not in extra:
                    found.append(f"{instead}, and pass over any that {text} registers")
                    continue
                for candidate in (yield from self._expand(text, owner)):
                    offer = (yield from self._offer(candidate, configuration)).info(DeclaredToolchainInfo)
                    if candidate is builtin:
                        return found
                    if offer and offer["type"] is type and offer["matches"]:
                        found.append(f"{instead}, and pass over {candidate}")
            except UserError as error:
                found.append(f"{instead}, and pass over {text}, which cannot be read: {error.message}")
        return found

    def _explain(self, type: Label, platform: str, verdicts: tuple[str, ...]) -> None:
        """A computation of the engine, so that it is said once for all targets."""
        label = LabelParser("", "").parse(platform)
        heading = f"ToolchainResolution: Performing resolution of {type} for target platform {label}"
        self._repositories.services.events.explained("\n  ".join([heading, *verdicts]))

    def _resolve(self, type: Label, configuration: Configuration) -> Computation[_Resolution]:
        wanted: Target = yield (self._configured, type, configuration)
        if ToolchainTypeInfo not in wanted.providers:
            raise UserError(f"{type} is not a toolchain_type")
        extra = tuple(Registration(text, "") for text in reversed(configuration["extra_toolchains"]))
        uses_target = False
        unseen: list[Registration] = []
        verdicts = []
        for group in itertools.chain([extra], self._registered(wanted.label)):
            if group and not group[0].is_at_hand:
                unseen += group
                continue
            for label in (yield (self._candidates, group)):
                candidate = yield from self._offer(label, configuration)
                uses_target |= candidate.uses_typed_target
                if (yield from self._type_of(candidate, configuration)) is not wanted.label:
                    continue
                if objection := (yield from self._objection(candidate, configuration)):
                    verdicts.append(f"Rejected toolchain {label}; {objection}")
                    continue
                chosen = candidate.info(DeclaredToolchainInfo)["toolchain"]
                toolchain: Target = yield (self._configured, chosen, configuration)
                if ToolchainInfo not in toolchain.providers:
                    raise UserError(
                        f"{toolchain.label}, the toolchain of {label}, does not provide ToolchainInfo"
                    )
                verdicts.append(f"Selected {chosen}, the toolchain of {label}")
                uses_target |= toolchain.uses_typed_target
                return _Resolution(toolchain, uses_target, _warning(unseen, label), tuple(verdicts))
        return _Resolution(None, uses_target, _warning(unseen, None), (*verdicts, "No toolchain was found"))

    def _type_of(self, candidate: Target, configuration: Configuration) -> Computation[Label | None]:
        if not candidate.incompatible:
            return candidate.info(DeclaredToolchainInfo)["type"]  # type: ignore[no-any-return]
        # To look at the type of one that is of no use could take a fetch.
        if configuration["toolchain_resolution_debug"] and "toolchain_type" in candidate.values:
            return (yield (self._configured, candidate.values["toolchain_type"], configuration)).label  # type: ignore[no-any-return]
        return None

    def _objection(self, candidate: Target, configuration: Configuration) -> Computation[str]:
        if candidate.incompatible:
            return candidate.incompatible
        if not candidate.info(DeclaredToolchainInfo)["matches"]:
            settings = [(label, target) for label, target, _ in candidate.dependencies["target_settings"]]
            unmet = [label for label, target in settings if not target.info(ConfigMatchingInfo)["matches"]]
            return f"mismatching config settings: {', '.join(map(str, unmet))}"
        unmet = yield from self._platforms.unmet_on_host(
            candidate.values["exec_compatible_with"], configuration
        )
        return f"the execution platform lacks {', '.join(map(str, unmet))}" if unmet else ""

    def _registered(self, type: Label) -> Iterator[tuple[Registration, ...]]:
        """The patterns, best first, in groups. One is loaded only if none before it suits."""
        graph = self._repositories.modules()
        # The root's go together, so that a mistake in any of them is shown.
        yield tuple(graph.toolchains(type.repo_name, 0) or ())
        for position in itertools.count(1):
            if (registered := graph.toolchains(type.repo_name, position)) is None:
                break
            yield from ((each,) for each in registered)
        # Looked up by type, since loading a built-in toolchain may fetch it.
        if builtin := builtin_table()["toolchains"].get(str(type)):
            yield (Registration(builtin, "pybuild"),)

    def _candidates(self, group: tuple[Registration, ...]) -> Computation[list[Label]]:
        labels: list[Label] = []
        for text, owner, _ in group:
            matched = yield from self._expand(text.removeprefix("-"), owner)
            labels = [each for each in labels if each not in matched] if text[:1] == "-" else labels + matched
        return labels

    def _expand(self, text: str, repo_name: str) -> Computation[list[Label]]:
        pattern = parse_pattern(text, self._repositories.parser(repo_name, ""))
        matches = yield from self._patterns.expand([pattern], with_manual=True)
        if matches.errors:
            raise matches.errors[0]
        labels = []
        for label, named in sorted(matches.labels.items(), key=lambda match: _rank(match[0])):
            rule = yield (self._loader.declaration, label)
            if named or (isinstance(rule, Rule) and rule.kind.name == "toolchain"):
                labels.append(label)
        return labels

    def _offer(self, label: Label, configuration: Configuration) -> Computation[Target]:
        candidate: Target = yield (self._configured, label, configuration)
        if not candidate.info(DeclaredToolchainInfo) and not candidate.incompatible:
            raise UserError(f"{label} is registered as a toolchain, but is not a toolchain() rule")
        return candidate


def _rank(label: Label) -> tuple[list[tuple[bool, str]], str]:
    """Bazel's order within one pattern: a package comes after those below it."""
    return [*((False, name) for name in label.package.split("/") if name), (True, "")], label.name


def _warning(unseen: list[Registration], chosen: Label | None) -> str:
    if not unseen:
        return ""
    described = []
    for owner, group in itertools.groupby(unseen, lambda each: each.owner):
        shown = first_few([each.pattern for each in group], 2)
        described.append(f"@{owner} ({shown or 'if any'})")
    taken = f"; {chosen} was taken" if chosen else ""
    return (
        f"the toolchains that are registered by {', '.join(described)} were passed over, since to try them "
        f"takes a fetch{taken}. Register the one that you want in the root's MODULE.bazel"
    )

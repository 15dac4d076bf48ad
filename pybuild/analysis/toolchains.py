"""Chooses a toolchain for each type that a rule needs."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pybuild.analysis.conditions import unmet_constraints
from pybuild.api.configuration import Configuration
from pybuild.api.label import Label
from pybuild.api.providers import DeclaredToolchainInfo, ToolchainInfo, ToolchainTypeInfo
from pybuild.api.rule import Rule, ToolchainRequirement
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import UserError
from pybuild.loading.patterns import parse_pattern
from pybuild.loading.predeclared import builtin_table

if TYPE_CHECKING:
    from pybuild.analysis.analyzer import Analyzer


class ToolchainResolver:
    def __init__(self, analyzer: "Analyzer") -> None:
        self._analyzer = analyzer
        self._repositories = analyzer.loader.repositories

    def resolve_all(
        self, requirements: tuple[ToolchainRequirement, ...], configuration: Configuration
    ) -> Computation[tuple[dict[Label, Any], bool]]:
        """The ToolchainInfo of each type, and whether the typed target had a part in any."""
        infos: dict[Label, Any] = {}
        uses_target = False
        for requirement in requirements:
            type = requirement.toolchain_type
            toolchain, used_target = yield (self._resolve, type, configuration)
            if toolchain is None and requirement.mandatory:
                raise UserError(
                    f"no toolchain of type {type} suits the platform {configuration.platform.lstrip('@')}",
                    hint="add one with register_toolchains() in MODULE.bazel, or with --extra_toolchains",
                )
            infos[type] = toolchain and toolchain.providers[ToolchainInfo]
            uses_target |= used_target
        return infos, uses_target

    def unmet_on_host(self, needs: Iterable[Label], configuration: Configuration) -> Computation[list[Label]]:
        """The constraints that the host, which is the one execution platform, does not meet."""
        constraints = []
        for label in needs:
            constraints.append((yield (self._analyzer.configured, label, configuration)))
        return unmet_constraints(
            (yield (self._analyzer.platform, configuration["host_platform"])), constraints
        )

    def _resolve(self, type: Label, configuration: Configuration) -> Computation[tuple[Target | None, bool]]:
        analyzer = self._analyzer
        wanted: Target = yield (analyzer.configured, type, configuration)
        if ToolchainTypeInfo not in wanted.providers:
            raise UserError(f"{type} is not a toolchain_type")
        uses_target = False
        for label in (yield (self._candidates, wanted.label, configuration["extra_toolchains"])):
            candidate: Target = yield (analyzer.configured, label, configuration)
            offer = candidate.info(DeclaredToolchainInfo)
            if not offer and not candidate.incompatible:
                raise UserError(f"{label} is registered as a toolchain, but is not a toolchain() rule")
            uses_target |= candidate.uses_typed_target
            if not offer or offer["type"] is not wanted.label or not offer["matches"]:
                continue
            if not (yield from self.unmet_on_host(candidate.values["exec_compatible_with"], configuration)):
                toolchain: Target = yield (analyzer.configured, offer["toolchain"], configuration)
                if ToolchainInfo not in toolchain.providers:
                    raise UserError(
                        f"{toolchain.label}, the toolchain of {label}, does not provide ToolchainInfo"
                    )
                return toolchain, uses_target or toolchain.uses_typed_target
        return None, uses_target

    def _candidates(self, type: Label, extra: tuple[str, ...]) -> Computation[list[Label]]:
        registered = [(pattern, "") for pattern in reversed(extra)]
        registered += self._repositories.modules().toolchains(type.repo_name)
        # Looked up by type, since loading a built-in toolchain may fetch it.
        if builtin := builtin_table()["toolchains"].get(str(type)):
            registered.append((builtin, "pybuild"))
        labels: list[Label] = []
        for text, repo_name in registered:
            pattern = parse_pattern(text, self._repositories.parser(repo_name, ""))
            matches = yield from self._analyzer.patterns.expand([pattern], with_manual=True)
            if matches.errors:
                raise matches.errors[0]
            for label, named in sorted(matches.labels.items()):
                rule = yield (self._analyzer.loader.declaration, label)
                if named or (isinstance(rule, Rule) and rule.kind.name == "toolchain"):
                    labels.append(label)
        return labels

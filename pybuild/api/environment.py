"""The names that BUILD and .bzl files can use without loading them."""

from typing import Any

from pybuild.api import providers
from pybuild.api.action import ReportAction
from pybuild.api.context import Context
from pybuild.api.coverage import instrumented_files_info
from pybuild.api.definitions import Definitions
from pybuild.api.depset import depset
from pybuild.api.file import File
from pybuild.api.fragments import configuration_field
from pybuild.api.label import Label, LabelParser
from pybuild.api.providers import Info
from pybuild.api.repository_rule import module_extension, repository_rule, tag_class
from pybuild.api.select import select
from pybuild.api.target import Target, provider_named
from pybuild.api.toolchain_features import toolchain_features
from pybuild.api.transition import CONFIG
from pybuild.errors import UserError
from pybuild.starlark.host import Builtin, Namespace


def _test_environment(environment: dict[str, str], inherited_environment: list[str] | None = None) -> Info:
    return Info(providers.RunEnvironmentInfo, **providers.run_environment(environment, inherited_environment))


def _collect_results(
    ctx: Context,
    tests: list[Target],
    *,
    junit: File | None = None,
    json: File | None = None,
    html: File | None = None,
) -> None:
    """Registers an action that runs tests and suites, and reports on them whether they pass or not."""
    members = [test for target in tests for test in ((target,) if target.tests is None else target.tests)]
    if stranger := next((test for test in members if not test.is_test), None):
        raise UserError(f"{stranger.label} is neither a test nor a test suite")
    runs = {test: () if test.incompatible else ctx.surroundings.test_runs(test) for test in members}
    outputs = {name: file for name, file in (("junit", junit), ("json", json), ("html", html)) if file}
    ctx.actions.register(
        ReportAction,
        list(outputs.values()),
        mnemonic="TestReport",
        required=depset([file for actions in runs.values() for run in actions for file in run.output_files]),
        tests=runs,
        formats=tuple(outputs),
    )


def _members(*names: str) -> dict[str, Any]:
    return {name: getattr(providers, name) for name in names}


_BZL = {
    "config": CONFIG,
    "configuration_field": Builtin("configuration_field", configuration_field),
    "coverage_common": Namespace("coverage_common", instrumented_files_info=instrumented_files_info),
    "depset": depset,
    "platform_common": Namespace(
        "platform_common",
        **_members("ConstraintSettingInfo", "ConstraintValueInfo", "PlatformInfo"),
        **_members("TemplateVariableInfo", "ToolchainInfo"),
    ),
    "module_extension": module_extension,
    "provider": providers.provider,
    "provider_named": provider_named,
    "repository_rule": repository_rule,
    "tag_class": tag_class,
    "select": select,
    "toolchain_features": toolchain_features,
    **_members("AnalysisFailureInfo", "AnalysisTestResultInfo", "DefaultInfo", "InstrumentedFilesInfo"),
    **_members("OutputGroupInfo", "PackageSpecificationInfo", "RunEnvironmentInfo"),
}


def build_file_environment(file: Label, parser: LabelParser) -> dict[str, Any]:
    return {"depset": depset, "select": select, "Label": Builtin("Label", Definitions(file, parser).label)}


def bzl_environment(file: Label, parser: LabelParser) -> dict[str, Any]:
    definitions = Definitions(file, parser)
    return {
        **_BZL,
        "Label": Builtin("Label", definitions.label),
        "analysis_test_transition": definitions.analysis_test_transition,
        "aspect": definitions.aspect,
        "attr": definitions.attr_module(),
        "config_common": Namespace(
            "config_common",
            FeatureFlagInfo=providers.FeatureFlagInfo,
            toolchain_type=definitions.toolchain_type,
        ),
        "exec_group": definitions.exec_group,
        "macro": definitions.macro,
        "rule": definitions.rule,
        "subrule": definitions.subrule,
        "testing": Namespace(
            "testing",
            ExecutionInfo=providers.ExecutionInfo,
            TestEnvironment=_test_environment,
            analysis_test=definitions.analysis_test,
            collect_results=_collect_results,
        ),
        "transition": definitions.transition,
    }

"""The first survey of the host runs beside analysis, if many commands will need it."""

import pytest

from pybuild.host import head_start


@pytest.mark.parametrize(
    ("count", "tags", "surveys"), [(100, [], True), (99, [], False), (100, ["host-independent"], False)]
)
def test_survey_starts_before_any_command_asks(workspace, count, tags, surveys):
    call = f'genrule(name = "g%d" % n, outs = ["%d" % n], cmd = "true", tags = {tags})'
    rules = f"[{call} for n in range({count})]"
    # It ends the build before execution.
    last = 'genrule(name = "last", srcs = ["g%d" % n for n in range({0})], outs = ["x"], cmd = "$(NO)")'
    workspace.write({"BUILD": f"{rules}\n{last.format(count)}"})
    assert "NO" in workspace.fails("//:last")
    assert head_start.was_needed(workspace.pybuild("info", "output_base").out.strip()) == surveys

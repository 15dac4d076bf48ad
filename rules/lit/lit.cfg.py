"""The lit configuration of every lit_test. run_lit.py supplies the settings."""

# ruff: noqa: F821 (lit defines `config` and `lit_config`)
import os
import re

import lit.formats

settings = lit_config.params["settings"]

config.name = "pybuild"
# lit's own shell, as in LLVM's suites: the same on every machine, and with pipefail.
config.test_format = lit.formats.ShTest(execute_external=False)
config.standalone_tests = True
config.test_source_root = settings["scratch"]
config.test_exec_root = os.path.join(settings["scratch"], "work")
config.target_triple = config.host_triple = settings["triple"]
config.available_features.update(settings["features"])
# The test runner has already chosen what the test may see.
config.environment.update(os.environ, PATH=os.pathsep.join([*settings["path"], os.environ["PATH"]]))

# lit takes both sides for regular expressions. The longest goes first, lest %tool eat %tool_flags.
for name in sorted(settings["substitutions"], key=len, reverse=True):
    config.substitutions.append((re.escape(name), settings["substitutions"][name].replace("\\", "\\\\")))

if settings["config"]:
    lit_config.load_config(config, settings["config"])

config.substitutions.append((re.escape("%{workspace}"), settings["workspace"]))

"""A pytest plugin that keeps the cases that the filter matches and that fall to this shard.

It is a module of its own so that pytest-xdist's workers load it too. PYTEST_DONT_REWRITE
"""

import fnmatch
import os

import pytest

FILTER = os.environ.get("TESTBRIDGE_TEST_ONLY", "")
# Any other filter is an expression for pytest's -k.
IS_PATTERN = any(mark in FILTER for mark in ("::", "*", "?"))

# How many cases there are, and how many of them the filter leaves, in all shards together.
counts = {"collected": 0, "chosen": 0}


def _matches(item):
    # The brackets of a parametrized case are text.
    return not IS_PATTERN or fnmatch.fnmatchcase(item.nodeid, f"*{FILTER.replace('[', '[[]')}*")


def pytest_itemcollected():
    counts["collected"] += 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    matching = sorted(filter(_matches, items), key=lambda item: item.nodeid)
    counts["chosen"] = len(matching)
    if hasattr(config, "workeroutput"):
        config.workeroutput[__name__] = counts
    shard = int(os.environ.get("TEST_SHARD_INDEX", 0))
    kept = set(matching[shard :: int(os.environ.get("TEST_TOTAL_SHARDS", 1))])
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    counts.update(getattr(node, "workeroutput", {}).get(__name__, {}))

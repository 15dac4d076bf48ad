"""The flags that say which tests are meant. `build` has them too, for --build_tests_only."""

from collections.abc import Collection
from typing import Any

import click

from pybuild.analysis.request import Request
from pybuild.analysis.test_filters import TestFilters, passes
from pybuild.api.rule import TEST_SIZES, TEST_TIMEOUTS
from pybuild.cli.flags.common import Flags, comma_list, group, switch


class Among(click.ParamType[tuple[str, ...]]):
    """A filter whose words are known."""

    name = "filter"

    def __init__(self, words: Collection[str]) -> None:
        self._words = words

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, ...]:
        given = comma_list(value.lower())
        for word in given:
            if word.removeprefix("-") not in self._words:
                self.fail(f"{word!r} is not one of {', '.join(self._words)}", param, ctx)
        if not any(passes(given, word) for word in self._words):
            self.fail(f"{value!r} can match no test", param, ctx)
        return given


test_choice_flags = group(
    click.option(
        "--test_tag_filters",
        default="",
        metavar="TAGS",
        help="Run only tests with one of these tags; '-tag' leaves out.",
    ),
    click.option(
        "--test_size_filters",
        type=Among(TEST_SIZES),
        default="",
        help="The same for sizes, as in small,medium.",
    ),
    click.option(
        "--test_timeout_filters",
        type=Among(TEST_TIMEOUTS),
        default="",
        help="The same for timeouts, as in -eternal.",
    ),
    click.option(
        "--test_lang_filters", default="", metavar="LANGUAGES", help="The same for rules: 'cc' is cc_test."
    ),
    switch("build_tests_only", help="Build only what the tests need."),
)


def with_test_choice(request: Request, flags: Flags) -> Request:
    filters = TestFilters(
        comma_list(flags["test_tag_filters"]),
        flags["test_size_filters"],
        flags["test_timeout_filters"],
        comma_list(flags["test_lang_filters"]),
    )
    return request._replace(test_filters=filters, build_tests_only=flags["build_tests_only"])

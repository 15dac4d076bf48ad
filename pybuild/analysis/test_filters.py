"""Which of the matched tests are run: `--test_tag_filters` and its kin."""

from typing import NamedTuple

from pybuild.analysis.core_rules import matches_tags
from pybuild.api.rule import Rule


class TestFilters(NamedTuple):
    """A test must pass all four: have one of the plain words, if there is any, and none of the `-words`."""

    tags: tuple[str, ...] = ()
    sizes: tuple[str, ...] = ()
    timeouts: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()

    def admit(self, test: Rule) -> bool:
        if not any(self):
            return True
        language = test.kind.name.rpartition("_")[0]
        return (
            matches_tags(test, list(self.tags), any_will_do=True)
            and passes(self.sizes, test.value("size"))
            and passes(self.timeouts, test.test_timeout())
            # A rule behind a macro has a private name, which its users do not know.
            and passes(self.languages, language, language.lstrip("_"))
        )


def passes(words: tuple[str, ...], *names: str) -> bool:
    if any(f"-{name}" in words for name in names):
        return False
    return any(name in words for name in names) or all(word.startswith("-") for word in words)

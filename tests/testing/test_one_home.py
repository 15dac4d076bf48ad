"""What runs commands and keeps their results knows nothing of tests."""

import re

from harness import CHECKOUT

WORDS = (
    r"\bTest[A-Z]|\btest_|_tests?\b|failed tests|\b77\b|attempts|flaky|\bfigures?\b|metrics|conditions\.json"
)


def test_no_lower_layer_names_what_belongs_to_tests():
    folders = [CHECKOUT / "pybuild" / name for name in ("execution", "remote", "store", "sandbox")]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    # It lists every folder of the cache, whoever owns it.
    files.remove(CHECKOUT / "pybuild/store/buckets.py")
    found = {file.name: words for file in files if (words := re.findall(WORDS, file.read_text()))}
    assert files and not found

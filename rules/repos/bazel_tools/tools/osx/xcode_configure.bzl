"""Rule sets for Apple's platforms load this on every system, and call it only on macOS."""

def run_xcode_locator(repository_ctx, xcode_locator_src_label):
    """The Xcode installations that were found, and why there are none."""
    return [], "pybuild runs only on Linux, which has no Xcode"

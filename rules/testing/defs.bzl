"""`test_report`: the results of tests, collected into files."""

def _collect(ctx):
    testing.collect_results(
        ctx,
        ctx.attr.tests,
        junit = ctx.outputs.junit,
        json = ctx.outputs.json,
        html = ctx.outputs.html,
    )
    return DefaultInfo(files = depset([ctx.outputs.junit, ctx.outputs.json, ctx.outputs.html]))

_test_report = rule(
    implementation = _collect,
    doc = "Runs tests, and reports on them whether they pass or not.",
    attrs = {
        "tests": attr.label_list(mandatory = True, allow_empty = False, doc = "The tests and test suites."),
        "junit": attr.output(mandatory = True, doc = "The JUnit XML file."),
        "json": attr.output(mandatory = True, doc = "The JSON file."),
        "html": attr.output(mandatory = True, doc = "The page."),
    },
)

def test_report(name, tests, tags = [], **kwargs):
    """Runs tests, and writes their results to `<name>.xml`, `<name>.json` and `<name>.html`.

    The files are written whether the tests pass or not. The target is tagged `manual`, so that
    `pybuild build //...` runs no test.

    Args:
      name: The target's name, and the stem of its files.
      tests: The tests and test suites.
      tags: More tags.
      **kwargs: The attributes that every rule has, such as `visibility`.
    """
    _test_report(
        name = name,
        tests = tests,
        junit = name + ".xml",
        json = name + ".json",
        html = name + ".html",
        tags = ["manual"] + [tag for tag in tags if tag != "manual"],
        **({"testonly": True} | kwargs)
    )

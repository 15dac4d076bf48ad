"""The import rules in pyproject.toml order the packages. This holds inside `pybuild.repositories`."""

import graphlib

import grimp


def test_no_files_import_each_other_even_for_types_or_inside_a_function():
    graph = grimp.build_graph("pybuild", cache_dir=None)
    files = graph.find_descendants("pybuild.repositories")
    imports = {file: graph.find_modules_directly_imported_by(file) & files for file in files}
    assert "pybuild.repositories.declared" in imports["pybuild.repositories.catalog"]
    # Its CycleError names the files.
    graphlib.TopologicalSorter(imports).prepare()

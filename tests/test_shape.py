"""The shape of the source: small folders, and no files that import each other in a circle."""

from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import cutpoints as cp


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too. A CycleError names the files."""
    graph = grimp.build_graph("cutpoints", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # The package loads a public name only when it is used, and `fit.ranks().model()` uses one.
    del imports["cutpoints"]
    assert "cutpoints.errors" in TopologicalSorter(imports).static_order()


def test_no_folder_has_more_than_fifteen_modules():
    folders = [init.parent for init in Path(cp.__file__).parent.rglob("__init__.py")]
    assert [folder for folder in folders if len(list(folder.glob("[!_]*.py"))) > 15] == []

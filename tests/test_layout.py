"""The rules of docs/architecture.md that import-linter cannot state."""

import ast
from collections import defaultdict
from pathlib import Path

import grimp

import brain_inject
from brain_inject import store, synthesis
from tests.rigs.installation import CHECKOUT

SOURCES = [
    *(CHECKOUT / "brain_inject").rglob("*.py"),
    *(CHECKOUT / "fragments_indexer").rglob("*.py"),
]
PACKAGES = [file.parent.name for file in CHECKOUT.glob("brain_inject/*/__init__.py")]


def test_only_its_own_folder_imports_a_module_with_an_underscore():
    graph = grimp.build_graph("brain_inject", "fragments_indexer", cache_dir=None)
    private = [module for module in graph.modules if module.rpartition(".")[2].startswith("_")]
    assert private
    for module in private:
        folder = module.rpartition(".")[0]
        for importer in graph.find_modules_that_directly_import(module):
            assert f"{importer}.".startswith(f"{folder}."), f"{importer} imports {module}"


def test_no_class_name_is_used_twice_unless_both_are_public():
    places = defaultdict(list)
    for file in SOURCES:
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(Path(file).relative_to(CHECKOUT))
    public = [*brain_inject.__all__, *store.__all__, *synthesis.__all__]
    twice = {name: at for name, at in places.items() if len(at) > max(1, public.count(name))}
    assert twice == {}


def test_each_package_has_a_folder_of_tests_and_a_row_in_the_architecture_page():
    page = (CHECKOUT / "docs" / "architecture.md").read_text(encoding="utf-8")
    assert PACKAGES
    assert [name for name in PACKAGES if not any(CHECKOUT.glob(f"tests/{name}/test_*.py"))] == []
    assert [name for name in PACKAGES if f"| `{name}/`" not in page] == []

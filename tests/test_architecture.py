"""Imports point one way."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "mapupdate"
LAYERS = ["errors", "progress", "files", "geo", "sources", "models", "extraction", "change", "pipeline"]
LAYERS += ["training", "scoring", "studies", "review", "plots", "ui", "cli", "__init__", "__main__"]
DRAW_THEMSELVES = {("geo/scene.py", "plots"), ("pipeline/result.py", "plots")}


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (
                    (path.relative_to(PACKAGE), f"{prefix}{name.name}".split(".")) for name in node.names
                )


def test_each_package_imports_only_from_those_below_it():
    upward = {
        (path.as_posix(), name[1])
        for path, name in imports()
        if name[0] == "mapupdate" and LAYERS.index(name[1]) > LAYERS.index(path.parts[0].removesuffix(".py"))
    }
    assert upward == DRAW_THEMSELVES


def test_only_the_app_imports_streamlit():
    assert {path.parts[0] for path, name in imports() if name[0] == "streamlit"} <= {"ui", "cli"}

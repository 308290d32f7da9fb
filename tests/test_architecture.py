"""Imports run one way, and the core stays light."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import sceneaware_metrics

PACKAGE = Path(sceneaware_metrics.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}

# A module may import from its own entry and from the entries before it.
FLOW = """
    version errors atomic progress core readers criteria scoring analysis results submissions
    streaming challenge api __init__
    integrations report training cli __main__
""".split()  # noqa: SIM905


def imports_of(module, for_annotations=True):
    """All that it imports of the package, inside functions too."""
    path = MODULES[module]
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    tree = ast.parse(path.read_text())
    if not for_annotations:
        tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING:")]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{source}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else source for name in names if source in MODULES)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)


def place(module):
    return FLOW.index([*module.split("."), "__init__"][1])


def test_imports_follow_the_flow():
    imports = [(module, other) for module in MODULES for other in imports_of(module)]
    assert len(imports) > len(MODULES)
    assert [(module, other) for module, other in imports if place(other) > place(module)] == []


def test_there_is_no_import_cycle():
    """A result prints itself with formatters, whose annotations alone may name its class."""
    order = TopologicalSorter({module: set(imports_of(module, False)) for module in MODULES})
    assert set(order.static_order()) == set(MODULES)


def test_only_the_commands_spell_flags():
    """Elsewhere a flag is made by `errors.option`, or stands in the second half of `worded`."""
    flagged = []
    for module, path in MODULES.items():
        tree = ast.parse(path.read_text())
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        worded = [
            call.args[1] for call in calls if getattr(call.func, "id", "") == "choose_wording"
        ]
        docstrings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
        docstrings = [node for node in docstrings if isinstance(node, ast.Constant)]
        exempt = {id(node) for part in worded + docstrings for node in ast.walk(part)}
        flagged += [
            (module, node.value)
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and id(node) not in exempt
            if place(module) < FLOW.index("training") and re.search(r"--[a-z]{3}", str(node.value))
        ]
    assert flagged == []


def test_scoring_segments_loads_no_heavy_package():
    program = """if True:
        import sys, sceneaware_metrics as sam, sceneaware_metrics.cli.score
        repr(sam.evaluate([("a", "home", 0, 1, "fan")], [], "tut"))
        print({"torch", "matplotlib", "scipy", "sed_eval", "rich", "jinja2"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"

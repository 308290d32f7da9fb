"""The Sphinx configuration of the manual. `make docs` builds it."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from pygments.lexers import TextLexer

import sceneaware_metrics

project = html_title = "sceneaware-metrics"
release = sceneaware_metrics.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

default_role = "literal"  # docstrings write `code` as Markdown does
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings describe the types, without private aliases
add_module_names = False

html_theme = "furo"
html_math_renderer = "mathml"
html_show_copyright = html_copy_source = False

MATH_FONT = "font-family: 'Cambria Math', 'STIX Two Math', 'DejaVu Math TeX Gyre', math"
MATH_STYLES = {"inline": MATH_FONT, "block": f"{MATH_FONT}; padding: 0.6em 0; overflow-y: hidden"}


def add_navigation(app, page, source):
    """Build the sidebar from the lists of links in index.md, which thus stays plain Markdown."""
    if page != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        if pages := re.findall(r"^- \[(.+?)\]\((.+?)\)", section, re.MULTILINE):
            entries = "\n".join(f"{title} <{path}>" for title, path in pages)
            caption = section.splitlines()[0]
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def write_formula(translator, node):
    """Write a formula as MathML, which a browser shows without loading a script."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    # Names such as TP are one upright symbol, and not a product of two variables.
    formula = re.sub(r"\b([A-Z]{2,})(?![a-z])", r"\\mathrm{\1}", node.astext())
    mathml = convert(formula, display=display)
    translator.body.append(mathml.replace("<math ", f'<math style="{MATH_STYLES[display]}" ', 1))
    raise nodes.SkipNode


def list_options_once(app, kind, name, member, options, lines):
    """Describe the shared keywords only under `evaluate`, and refer to it from the others."""
    if "Keyword Args:" in lines and not name.endswith(".evaluate"):
        lines[lines.index("Keyword Args:") :] = [
            "The other keywords are those of :func:`evaluate`."
        ]


def setup(app):
    app.connect("autodoc-process-docstring", list_options_once, priority=100)  # before napoleon
    app.connect("source-read", add_navigation)
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    for language in ("csv", "tsv"):
        app.add_lexer(language, TextLexer)

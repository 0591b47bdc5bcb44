"""How Sphinx builds the manual. Run `make docs`; the list of pages is in index.md."""

import os
import re
from importlib import import_module
from importlib.metadata import version as installed_version

from sphinx.util.logging import getLogger

project = "mrf-bayes"
release = installed_version(project)

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "sphinx-mathjax-offline",  # so that the mathematics needs no network
]
exclude_patterns = ["**/.ipynb_checkpoints"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600  # a first run compiles
nb_output_stderr = "remove"
nb_merge_streams = True
os.environ.pop("MPLBACKEND", None)  # the notebooks' figures need Jupyter's own backend

templates_path = ["_templates"]
autosummary_ignore_module_all = False
autosummary_imported_members = True  # both packages import their public names from submodules
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
# Plain lists keep entries that name several parameters or attributes at once.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # so that names such as coef_ keep their underscores
napoleon_use_rtype = False
default_role = "py:obj"
suppress_warnings = ["ref.footnote"]  # a docstring may number its sources without citing them

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["wide.css"]

# Files outside docs/ that the site includes as pages. A link to the file leads to its page.
INCLUDED = {"CHANGELOG.md": "changelog.md", "sample_images/README.md": "samples.md"}


def link_to_included_pages(app, name, source):
    for file, page in INCLUDED.items():
        source[0] = re.sub(rf"\]\((\.\./)+{re.escape(file)}", f"](/{page}", source[0])


def check_reference(app, environment):
    """Sphinx is silent if it finds no names in a package, as it can with lazy imports."""
    for package in ("mrf", "mrf.plots", "mrf.textbook", "regression"):
        for name in import_module(package).__all__:
            if f"reference/{package}.{name}" not in environment.found_docs:
                getLogger(__name__).warning("the reference has no page for %s.%s", package, name)


def setup(app):
    app.connect("env-check-consistency", check_reference)
    app.connect("source-read", link_to_included_pages)

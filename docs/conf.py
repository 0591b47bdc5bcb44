"""How Sphinx builds the manual. Run `make docs`; the list of pages is in index.md."""

import os
from importlib.metadata import version as installed_version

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
os.environ.pop("MPLBACKEND", None)  # the notebooks' figures need Jupyter's own backend

templates_path = ["_templates"]
autosummary_ignore_module_all = False
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
default_role = "py:obj"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False

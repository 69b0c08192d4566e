import os
from pathlib import Path

project = "xsmooth"
copyright = "The xsmooth developers"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = "xsmooth"
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
myst_heading_anchors = 2

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300
# The pages make their data with examples/made_up.py.
os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[1] / "examples")


def list_options_once(app, what, name, documented, options, lines):
    """Each method's docstring holds all the options, which on one page would be seven copies."""
    if what == "method" and "dims : str or list of str" in lines:
        first, stop = lines.index("dims : str or list of str"), lines.index("Returns") - 1
        lines[first:stop] = ["**options", "    See :class:`~xsmooth.Options`."]


def setup(app):
    app.connect("autodoc-process-docstring", list_options_once, priority=0)

"""Sphinx's settings for the book. build_book.py copies this to conf.py."""

project = "rnaseq_teach"
copyright = "2026, the rnaseq_teach authors. Lessons CC BY 4.0, code MIT"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.mathjax", "sphinx.ext.napoleon"]

nb_execution_mode = "off"  # the committed outputs are what the tests check
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"

html_theme = "furo"
html_title = "The statistics of RNA-seq"
html_static_path = ["static"]
html_copy_source = False
html_show_search_summary = False  # a browser will not fetch summaries from a local folder
mathjax_path = "mathjax.js"

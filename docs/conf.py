from torch_geometric_rec import __version__

project = 'torch_geometric_rec'
release = __version__
extensions = ['myst_parser', 'sphinx.ext.autodoc', 'sphinx.ext.napoleon']
exclude_patterns = ['_build']
myst_heading_anchors = 3
autodoc_member_order = 'bysource'
autodoc_typehints = 'none'
autodoc_inherit_docstrings = False
html_title = project
html_theme = 'furo'
html_show_copyright = False

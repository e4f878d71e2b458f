from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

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
html_static_path = ['_static']
html_css_files = ['style.css']
html_math_renderer = 'mathml'


def write_mathml(writer, node):
    """Browsers draw MathML themselves, whereas MathJax needs a network."""
    is_block = isinstance(node, nodes.math_block)
    writer.body.append(tex2mathml(node.astext(), as_block=is_block))
    raise nodes.SkipNode


def setup(app):
    visitors = (write_mathml, None)
    app.add_html_math_renderer('mathml', visitors, visitors)

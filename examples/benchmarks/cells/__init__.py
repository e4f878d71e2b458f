"""The cells of wide.py: graphs, layers and other features."""

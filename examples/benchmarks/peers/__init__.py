"""Scripts that run inside the environments of install_peers.py."""

"""Baselines, written from stock PyG and torch alone."""

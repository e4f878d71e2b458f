"""The jobs of speed.py: who takes part in each, and how they are run."""

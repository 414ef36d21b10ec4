"""Whole jobs over a scene, and their results."""

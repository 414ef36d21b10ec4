"""Verdicts on candidates, and exports for map editors."""

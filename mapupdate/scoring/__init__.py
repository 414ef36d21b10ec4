"""APLS, precision and recall."""

"""The method comparison and the look-angle experiment."""

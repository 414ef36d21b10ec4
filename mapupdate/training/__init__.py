"""Targets, augmentation and the loops that make the weights."""

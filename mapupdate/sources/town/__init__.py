"""A generated town with full truth, on two dates and from any look. None of it is real imagery."""

from mapupdate.sources.town.scene import Town, generate_town, write_scene

__all__ = ["Town", "generate_town", "write_scene"]

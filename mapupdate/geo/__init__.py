"""The metric working grid, and the imagery, maps and scenes that are brought onto it."""

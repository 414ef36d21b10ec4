"""The networks, their weights, and cached inference a tile at a time."""

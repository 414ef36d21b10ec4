"""From road confidences to a routable graph with speeds."""

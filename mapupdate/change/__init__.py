"""From the confidences of two dates to candidate edits."""

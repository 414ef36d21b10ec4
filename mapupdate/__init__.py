"""Find what was built between two aerial images and propose it as edits to a street map."""

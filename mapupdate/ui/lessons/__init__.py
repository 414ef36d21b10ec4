"""The lessons of the How it works page. Each writes into a column of words and a column for its picture."""

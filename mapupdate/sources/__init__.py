"""Where scenes come from: samples, services, data sets and the generated town."""

"""A network in outline, and its picture."""

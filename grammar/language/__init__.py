"""From the text of a grammar file to a checked grammar."""

"""From files to one set of definitions: syntax, parsing, imports and overrides."""

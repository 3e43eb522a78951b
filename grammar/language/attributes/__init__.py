"""The attribute language: from equations to closures, and from a tree to a `Spec`."""

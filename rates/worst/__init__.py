"""One network for all x: the input at which a network is furthest from its target."""

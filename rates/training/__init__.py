"""Training: problem (4.5) of the Banach paper, solved over measures, with a duality gap."""

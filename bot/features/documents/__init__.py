"""An agent's documents: reading them, keeping their index fresh, and searching it."""

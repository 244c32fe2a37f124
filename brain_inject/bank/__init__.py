"""An agent and its bank: the registry, settings, collections, and writing and forgetting."""

"""Answer a hook: find its bank and its conversation, and keep to its deadline."""

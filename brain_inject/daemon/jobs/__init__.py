"""Work that the daemon does in the background, which no prompt waits for."""

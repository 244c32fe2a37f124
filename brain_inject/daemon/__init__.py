"""One process for each user, holding one model for all banks, on a Unix socket."""

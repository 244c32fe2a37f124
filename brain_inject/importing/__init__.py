"""Copy existing notes and past conversations into a bank."""

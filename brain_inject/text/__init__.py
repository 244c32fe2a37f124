"""Work on plain text: secrets, token counts, file names, front matter and printing."""

"""What the harnesses share for reading transcripts."""

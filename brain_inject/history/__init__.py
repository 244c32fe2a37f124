"""The recall log, its statistics, and the file of feedback."""

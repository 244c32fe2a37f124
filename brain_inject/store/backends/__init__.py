"""The databases that can hold a store: SQLite, and PostgreSQL with or without Apache AGE."""

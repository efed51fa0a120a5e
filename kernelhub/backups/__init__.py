"""A whole hub to a file and back. The file is the database's own: SQLite's, or pg_dump's."""

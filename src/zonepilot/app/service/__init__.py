"""`zonepilot serve`: one session for ever, with its record in SQLite, a web page and an API."""

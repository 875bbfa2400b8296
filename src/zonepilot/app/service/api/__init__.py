"""The HTTP interface. Each module has the routes of one subject."""

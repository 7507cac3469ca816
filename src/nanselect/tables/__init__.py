"""A file becomes a typed table; the audit of its columns."""

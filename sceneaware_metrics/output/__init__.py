"""Results as text, JSON, CSV, Markdown, LaTeX and notebook tables. Users' names stay text."""

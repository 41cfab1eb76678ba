"""The web: one guard for every request, and the Funcs `fetch` and `search`."""

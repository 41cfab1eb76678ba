"""The playground and the HTTP API: one more platform."""

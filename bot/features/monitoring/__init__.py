"""Health checks, metrics and traces. Each is imported only where it is turned on."""

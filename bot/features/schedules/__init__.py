"""Tasks and reminders at set times."""

"""Facts that a person asks to have remembered across threads."""

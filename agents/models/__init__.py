"""Clients for language models, behind one interface."""

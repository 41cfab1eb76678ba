"""Browsing."""

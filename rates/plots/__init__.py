"""Figures. No mathematics here."""

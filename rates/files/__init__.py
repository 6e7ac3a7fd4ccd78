"""Reading and writing files. No mathematics here."""

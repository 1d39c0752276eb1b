"""A job against gold labels."""

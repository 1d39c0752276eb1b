"""Job files: from what a user wrote to settings with every default resolved."""

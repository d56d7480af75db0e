"""What labs are made from."""

"""What may be sent, and what may be stored."""

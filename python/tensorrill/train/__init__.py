"""What training programs share."""

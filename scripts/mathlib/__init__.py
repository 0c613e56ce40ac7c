"""What the math library's scripts share."""

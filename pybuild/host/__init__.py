"""What commands can see of the machine beyond their inputs, and how that is known in a key."""

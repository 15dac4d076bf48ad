"""What the small processes of pybuild need of Linux. They start often, so this imports next to nothing."""

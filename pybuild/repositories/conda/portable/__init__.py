"""Makes a prefix work from any folder, where conda would write that folder into its files."""

"""What repository rules and module extensions can do."""

"""What downloads and the remote clients share: logins, and whom to trust."""

# The shell rules, and what every rule for a program shares.

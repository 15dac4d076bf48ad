# The rule that collects the results of tests.

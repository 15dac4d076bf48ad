"""Runs actions on this machine.

    pool, crew     in pybuild's own process: hand each spawn to an idle worker
    worker         a small process that stages inputs and collects outputs, outside the sandbox
    supervisor     its child inside the sandbox, which starts commands and ends what they leave

Every worker imports all but `pool`, `crew`, `scratch` and `enter`. So that it starts fast, those modules
keep to the lightest parts of the standard library, and import `typing` only for the type checker.
"""

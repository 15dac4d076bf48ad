"""Runs commands on this machine.

    runner, worker_pool   in pybuild's own process: hand each spawn to an idle worker
    worker                a small process that stages inputs and collects outputs, outside the sandbox
    supervisor            its child inside the sandbox, which starts commands and ends what they leave

A worker imports all but the runners, `worker_pool`, `plain_commands`, `scratch` and `enter`. So that it
starts fast, those modules keep to the lightest parts of the standard library, and import `typing` only for
the type checker.
"""

"""Answers a `build` or `test` that has nothing to do, before the rest of pybuild is imported.

    rehearsal   at a process's end: repeats its last command, and keeps what that looked at and said
    trace       sees all that the rehearsal asks of the system, and stops it before it changes anything
    witness     spares the rehearsal a second look at each source and output
    answer      in a new process: takes the same looks, and says the same if they give the same
    looks       the kinds of look, for both sides

Nothing here knows what a build depends on. `answer` and `looks` import next to nothing.
"""


def may_be_quick(argv: list[str]) -> bool:
    return argv[:1] in (["build"], ["test"]) and "--watch" not in argv

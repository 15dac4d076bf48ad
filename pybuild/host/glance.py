"""What can be learned of the host without the survey. A quick answer uses this, so it imports little."""

import _operator

from pybuild.system import checked_file, stamps

stamp_of = _operator.attrgetter("st_ctime_ns")


def kind_of_sandbox(try_namespaces: bool) -> str:
    """For a process that has one thread."""
    from pybuild.sandbox import landlock, namespaces

    return "namespaces" if try_namespaces and namespaces.are_allowed() else landlock.kind_of_plain_sandbox()


def keep(memo: str, identity: str, times: dict[str, int]) -> None:
    """`times` has the time of change of each path that a quick look rests on."""
    checked_file.write(f"{memo}-glance", (identity, stamps.batches(stamps.by_folder(times.items()))))


def recall(memo: str) -> tuple[str, list[bytes]]:
    """An identity, and the batches of stamps that must hold for a quick look to find nothing new."""
    return checked_file.read(f"{memo}-glance") or ("", [])


def glance(memo: str) -> str:
    """The identity, if they do hold."""
    identity, batches = recall(memo)
    return identity if all(stamps.hold(batch, stamp_of) for batch in batches) else ""

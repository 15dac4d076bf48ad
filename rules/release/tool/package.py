"""What a release offers to other build systems. Paths are relative to its root."""

from dataclasses import dataclass, field


@dataclass
class Library:
    name: str
    # Its own archive or shared library. One that is only headers, or must be linked whole, has none.
    file: str = ""
    # Archives of which every member must be linked.
    whole: list[str] = field(default_factory=list)
    # What else to link, in order.
    linked: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    include_dirs: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)


@dataclass
class Package:
    name: str
    version: str
    summary: str
    cmake_namespace: str
    cmake_extra: list[str]
    bitcode_dir: str
    libraries: list[Library] = field(default_factory=list)
    # Places by name.
    programs: dict[str, str] = field(default_factory=dict)
    bitcode: dict[str, str] = field(default_factory=dict)

"""What the licence rules tell their readers."""

LicenseKindInfo = provider(
    doc = "A kind of licence, such as MIT.",
    fields = ["conditions", "label", "long_name", "name"],
)

LicenseInfo = provider(
    doc = "The licence of one package.",
    fields = [
        "copyright_notice",
        "label",
        "license_kinds",
        "license_text",
        "package_name",
        "package_url",
        "package_version",
    ],
)

PackageInfo = provider(
    doc = "Where a package comes from.",
    fields = ["label", "package_name", "package_url", "package_version", "purl", "type"],
)

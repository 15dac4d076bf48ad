"""Declares a package's licence."""

load(":providers.bzl", "LicenseInfo", "LicenseKindInfo")

def _license_impl(ctx):
    return [LicenseInfo(
        copyright_notice = ctx.attr.copyright_notice,
        label = ctx.label,
        license_kinds = tuple([kind[LicenseKindInfo] for kind in ctx.attr.license_kinds]),
        license_text = ctx.file.license_text,
        package_name = ctx.attr.package_name or ctx.label.package,
        package_url = ctx.attr.package_url,
        package_version = ctx.attr.package_version,
    )]

_license = rule(
    doc = "The licence of a package.",
    implementation = _license_impl,
    attrs = {
        "copyright_notice": attr.string(doc = "The copyright line."),
        "license_kinds": attr.label_list(doc = "The kinds that apply.", providers = [LicenseKindInfo]),
        "license_text": attr.label(doc = "The file with the text.", allow_single_file = True),
        "package_name": attr.string(doc = "The package's public name."),
        "package_url": attr.string(doc = "Where the package is published."),
        "package_version": attr.string(doc = "The package's version."),
    },
)

def license(name, license_text = "LICENSE", license_kind = None, license_kinds = None, **kwargs):
    """The licence of a package.

    Args:
      name: The target's name.
      license_text: The file with the text.
      license_kind: The one kind that applies.
      license_kinds: The kinds that apply, if there are several.
      **kwargs: `copyright_notice`, `package_name`, `package_url`, `package_version` and common attributes.
    """
    if license_kind and license_kinds:
        fail("give license_kind or license_kinds, not both")
    _license(
        name = name,
        license_text = license_text,
        license_kinds = [license_kind] if license_kind else license_kinds or [],
        **kwargs
    )

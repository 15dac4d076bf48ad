"""Declares where a package comes from."""

load(":providers.bzl", "PackageInfo")

def _package_info(ctx):
    return [PackageInfo(
        label = ctx.label,
        package_name = ctx.attr.package_name or ctx.label.package,
        package_url = ctx.attr.package_url,
        package_version = ctx.attr.package_version,
        purl = ctx.attr.purl,
        type = "package_info",
    )]

package_info = rule(
    doc = "The name, version and origin of a package.",
    implementation = _package_info,
    attrs = {
        "package_name": attr.string(doc = "The package's public name."),
        "package_url": attr.string(doc = "Where the package is published."),
        "package_version": attr.string(doc = "The package's version."),
        "purl": attr.string(doc = "The package URL, such as `pkg:github/owner/name`."),
    },
)

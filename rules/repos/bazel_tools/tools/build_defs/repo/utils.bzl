"""Helps macros that declare repositories, and rules that make them."""

def maybe(repo_rule, name, **kwargs):
    """Calls `repo_rule` unless the name is taken."""
    if not native.existing_rule(name):
        repo_rule(name = name, **kwargs)

def workspace_and_buildfile(ctx):
    """Writes BUILD.bazel from the attribute `build_file` or `build_file_content`. No WORKSPACE is needed."""
    if ctx.attr.build_file and ctx.attr.build_file_content:
        fail("give 'build_file' or 'build_file_content', not both")
    if ctx.attr.build_file or ctx.attr.build_file_content:
        ctx.file("BUILD.bazel", ctx.attr.build_file_content or ctx.read(ctx.attr.build_file), executable = False)

def patch(ctx, patches = None, patch_cmds = None, patch_cmds_win = None, patch_tool = None, patch_args = None, auth = None):
    """Applies patches, then runs commands. An argument that is left out is the rule's attribute of that name."""
    if getattr(ctx.attr, "remote_patches", None):
        fail("pybuild does not support 'remote_patches'")
    tool = _given(ctx, "patch_tool", patch_tool)
    arguments = ["-p%d" % getattr(ctx.attr, "patch_strip", 0)] + list(_given(ctx, "patch_args", patch_args) or [])
    only_strips = all([word.startswith("-p") and word[2:].isdigit() for word in arguments])
    for file in _given(ctx, "patches", patches) or []:
        if only_strips and not tool:
            ctx.patch(file, int(arguments[-1][2:]))
        else:
            redirected = ["bash", "-c", 'exec "$@" <"$0"', ctx.path(file), tool or "patch"]
            _run(ctx, redirected + arguments, "the patch %s does not apply" % file)
    for command in _given(ctx, "patch_cmds", patch_cmds) or []:
        _run(ctx, ["bash", "-c", command], "the command '%s' failed" % command)

def update_attrs(orig, keys, override):
    """The attributes among `keys` that have a value, and the name, with `override` laid over them."""
    kept = {key: getattr(orig, key) for key in keys if getattr(orig, key) != None}
    return kept | {"name": orig.name} | override

def parse_netrc(contents, filename = None):
    """From each machine to its fields. The default entry has the name ""."""
    words = []
    in_macro = False
    for line in contents.splitlines():
        if in_macro:
            in_macro = bool(line.strip())
        elif not line.lstrip().startswith("#"):
            more = line.replace("\t", " ").split(" ")
            in_macro = "macdef" in more
            words += [word for word in (more[:more.index("macdef")] if in_macro else more) if word]

    machines = {}
    entry, keyword = None, None
    for word in words:
        if keyword == "machine":
            entry, keyword = machines.setdefault(word, {}), None
        elif keyword:
            entry[keyword], keyword = word, None
        elif word == "default":
            entry = machines.setdefault("", {})
        elif word == "machine" or (entry != None and word in ("login", "password", "account")):
            keyword = word
        else:
            # The word may be a password, so it is not repeated.
            fail("%s is not a valid .netrc file" % (filename or "this text"))
    return machines

def read_netrc(ctx, filename):
    """`parse_netrc` of a file. A new password is no reason to fetch again, so the file is not watched."""
    return parse_netrc(ctx.read(filename, watch = "no"), filename)

def read_user_netrc(ctx):
    """`parse_netrc` of ~/.netrc, if there is one."""
    path = ctx.os.environ.get("HOME", "") + "/.netrc"
    return read_netrc(ctx, path) if ctx.path(path).exists else {}

def use_netrc(netrc, urls, patterns):
    """The `auth` argument of `ctx.download`. `patterns` has the form of the header for some hosts."""
    auth = {}
    for url in urls:
        scheme, _, rest = url.partition("://")
        host = rest.partition("/")[0].rpartition("@")[2].partition(":")[0]
        entry = netrc.get(host, netrc.get(""))
        if scheme not in ("http", "https") or entry == None:
            continue
        login = {field: entry[field] for field in ("login", "password") if field in entry}
        if host in patterns:
            auth[url] = login | {"type": "pattern", "pattern": patterns[host]}
        elif len(login) == 2:
            auth[url] = login | {"type": "basic"}
    return auth

def get_auth(ctx, urls):
    """`use_netrc`, by the rule's attributes `netrc` and `auth_patterns`, $NETRC, or else ~/.netrc."""
    file = getattr(ctx.attr, "netrc", None) or ctx.os.environ.get("NETRC")
    netrc = read_netrc(ctx, file) if file else read_user_netrc(ctx)
    return use_netrc(netrc, urls, getattr(ctx.attr, "auth_patterns", None) or {})

def _given(ctx, name, argument):
    return getattr(ctx.attr, name, None) if argument == None else argument

def _run(ctx, command, failure):
    result = ctx.execute(command)
    if result.return_code:
        fail("%s:\n%s%s" % (failure, result.stdout, result.stderr))

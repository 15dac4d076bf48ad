"""A workspace with a package for each kind of repository, whose one target joins that repository's data."""

import functools
import gzip
import io
import tarfile

NAMES = ("archive", "ruled", "local", "extended", "derived")

MODULE = """
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "archive", url = "{url}", sha256 = "{sha256}", strip_prefix = "top")

use_repo_rule("//:rules.bzl", "ruled")(name = "ruled", word = "{attribute}")
use_repo_rule("//:rules.bzl", "local")(name = "local")
use_repo_rule("//:rules.bzl", "derived")(name = "derived", source = "@archive//:data/word.txt")

words = use_extension("//:rules.bzl", "words")
words.word(text = "{tag}")
use_repo(words, "extended")
"""
# Every repository has these, and data/word.txt. Its words reach an output through both files.
REPOSITORY_BUILD = """
filegroup(name = "data", srcs = glob(["data/*"]), visibility = ["//visibility:public"])
exports_files(["data/word.txt"])
"""
DEFS = 'WORDS = "%s"\n'
PACKAGE = """
load("@{name}//:defs.bzl", "WORDS")
genrule(
    name = "words", srcs = ["@{name}//:data"], outs = ["words.txt"],
    cmd = "(echo %s; cat $(SRCS)) >$@" % WORDS,
)
"""
# Each run leaves its name in a log outside the workspace.
RULES = """
def _note(ctx, name):
    ctx.execute(["sh", "-c", 'echo "$0" >>"$1"', name, "{outside}/log"])

def _fill(ctx, name, words):
    _note(ctx, name)
    ctx.file("BUILD", {build!r})
    ctx.file("defs.bzl", {defs!r} % " ".join(words))
    ctx.file("data/word.txt", " ".join(words))

def _ruled(ctx):
    optional = ctx.workspace_root.get_child("optional")
    ctx.watch(optional)
    words = [ctx.attr.word, ctx.read(Label("//:input")), ctx.getenv("MODEL_WORD", "unset")]
    _fill(ctx, "ruled", words + ["{version}", ctx.read(optional) if optional.exists else "none"])

ruled = repository_rule(_ruled, attrs = {{"word": attr.string()}})

def _local(ctx):
    _fill(ctx, "local", [ctx.execute(["cat", "{outside}/world"]).stdout])

local = repository_rule(_local, local = True)

def _derived(ctx):
    _fill(ctx, "derived", ["from", ctx.read(ctx.attr.source)])

derived = repository_rule(_derived, attrs = {{"source": attr.label()}})

def _extended(ctx):
    _fill(ctx, "extended", ctx.attr.words)

extended = repository_rule(_extended, attrs = {{"words": attr.string_list()}})

def _words(ctx):
    _note(ctx, "extension")
    tags = [tag.text for module in ctx.modules for tag in module.tags.word]
    read = [ctx.read(Label("//:input")), ctx.getenv("MODEL_WORD", "unset")]
    extended(name = "extended", words = tags + read)

words = module_extension(_words, tag_classes = {{"word": tag_class({{"text": attr.string()}})}})
"""


def rules(outside, version):
    return RULES.format(outside=outside, version=version, build=REPOSITORY_BUILD, defs=DEFS)


@functools.cache
def archive(word):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, text in {"BUILD": REPOSITORY_BUILD, "defs.bzl": DEFS % word, "data/word.txt": word}.items():
            member = tarfile.TarInfo(f"top/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), compresslevel=0, mtime=0)

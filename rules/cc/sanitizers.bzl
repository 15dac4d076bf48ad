"""The features that ask for a sanitizer."""

visibility("//rules/...")

# Each with clang's name for it.
SANITIZERS = {"asan": "address", "tsan": "thread", "ubsan": "undefined"}

# MemorySanitizer needs a C++ library that is built with it, and asan already finds leaks.
UNSUPPORTED_SANITIZERS = ["dfsan", "hwasan", "lsan", "msan"]

def sanitizers_in(flags):
    """Returns the names that `-fsanitize=` flags turn on, less those that `-fno-sanitize=` turns off again."""
    names = {}
    for flag in flags:
        option, _, values = flag.partition("=")
        if option == "-fsanitize":
            names.update({name: None for name in values.split(",")})
        elif option == "-fno-sanitize":
            names = {name: None for name in names if values != "all" and name not in values.split(",")}
    return names.keys()

def refuse_sanitizers(ctx, what, names = SANITIZERS.keys() + UNSUPPORTED_SANITIZERS):
    """Fails if the target has one of the features `names`. `what` is the code that they cannot check."""
    for name in ctx.features:
        if name in names:
            fail("%s cannot check %s: to go on without it, give the target features = [\"-%s\"]" % (name, what, name))

"""Where repositories come from: modules, archives, rules, conda packages, wheels and toolchains."""

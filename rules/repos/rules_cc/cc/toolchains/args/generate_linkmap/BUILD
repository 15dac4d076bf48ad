load("//cc/toolchains/impl:stock.bzl", "stock_targets")

stock_targets()

exports_files([
    "build_tree.py",
    "load_into_clang.sh",
    "run_lit.py",
    "site_config.py",
])

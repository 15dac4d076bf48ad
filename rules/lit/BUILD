exports_files([
    "build_tree.py",
    "run_lit.py",
    "site_config.py",
])

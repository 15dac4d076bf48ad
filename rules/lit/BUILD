exports_files([
    "lit.cfg.py",
    "run_lit.py",
])

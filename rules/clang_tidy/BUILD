exports_files([
    "check_file.py",
    "report.py",
])

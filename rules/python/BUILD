exports_files(["launcher.sh"])

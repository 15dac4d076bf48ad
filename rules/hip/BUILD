exports_files(["embed_bundle.sh"])

# What --prebuilt_llvm_project puts in the place of @llvm-project and @llvm-raw. See docs/llvm-project.md.

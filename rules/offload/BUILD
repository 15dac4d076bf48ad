# What cuda_library and hip_library share.

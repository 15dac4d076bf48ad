# Modules register these toolchains to use the Python on PATH. There are none, so this says what is used instead.
print("pybuild passes over @rules_python//python/runtime_env_toolchains: it uses the Python of @python, and not the one on PATH.")

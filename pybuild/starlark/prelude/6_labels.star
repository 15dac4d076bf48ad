# `label.relative("@name//...")` means what the calling file calls `@name`, which that file's `Label` knows.

def _pb_relative(file_label, x):
    method = _pb_method(x, "relative")
    if _pb_type(x) != "Label":
        return method

    def relative(relName):
        names_repository = type(relName) == "string" and relName.startswith("@")
        return method(_pb_str(_pb_callable(file_label)(relName)) if names_repository else relName)

    return relative

"""The environment in which a program runs: one folder with its interpreter and its installed packages.

They are read from `PyInfo.imports`, which anybody's rule passes on, and which still serves anybody's launcher.
"""

visibility("//rules/...")

# Below it is nothing to import.
_CONDA_PACKAGES = "conda-meta/"

def conda_import(repository, package):
    """Returns the element of `PyInfo.imports` that asks for a conda package."""
    return "%s/%s%s" % (repository, _CONDA_PACKAGES, package)

def environment_of(ctx, interpreter, imports, runfiles):
    """Returns its `python`, its `packages`, and the `imports` that these do not stand for.

    Args:
      ctx: The rule's context.
      interpreter: The File of the Python in use.
      imports: The list of `PyInfo.imports`.
      runfiles: A list of the program's files.
    """

    # A Python that overrides @python is only a file, and finds the packages by `sys.path`.
    installed = [file for file in runfiles if file.in_installation and interpreter.in_installation]
    repositories = {file.owner.repo_name: None for file in installed}
    wheels = {file.owner.repo_name: None for file in installed if file.basename == "pybuild-wheel.json"}
    of_conda = {folder.partition("/")[0]: None for folder in imports if "/" + _CONDA_PACKAGES in folder}
    packages, others = [], []
    for folder in imports:
        repository, _, rest = folder.partition("/")
        if repository in repositories and rest.startswith(_CONDA_PACKAGES):
            packages.append(repository + "/" + rest.removeprefix(_CONDA_PACKAGES))
        elif repository in wheels and rest.endswith("/site-packages"):
            packages.append(repository)
        elif not (repository in repositories and repository in of_conda and rest.endswith("/site-packages")):
            others.append(folder)
    python = ctx.python_environment(interpreter, packages) if packages else interpreter
    return struct(python = python, interpreter = interpreter, packages = packages, imports = others)

def environment_file(ctx, environment, file):
    """Returns the environment's copy of a file of one of its wheels. Any other file stands for itself."""
    if file.owner.repo_name not in environment.packages or not file.is_source:
        return file
    return ctx.python_environment(environment.interpreter, environment.packages, file.owner.name)

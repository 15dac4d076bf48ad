# The rules that know no language.

# The rules that know no language, and the helpers that all rules share.

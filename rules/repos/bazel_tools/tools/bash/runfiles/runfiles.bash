# Finds a shell program's runfiles. Source it, then call `rlocation REPOSITORY/PATH`.
# pybuild always lays runfiles out as a folder, so no manifest is read.

if [[ ! -d "${RUNFILES_DIR:-}" ]]; then
  if [[ -d "${TEST_SRCDIR:-}" ]]; then
    RUNFILES_DIR="$TEST_SRCDIR"
  elif [[ -d "$0.runfiles" ]]; then
    RUNFILES_DIR="$0.runfiles"
  fi
fi
# An absolute path stays right when the program changes its folder.
if [[ -n "${RUNFILES_DIR:-}" && "$RUNFILES_DIR" != /* ]]; then
  RUNFILES_DIR="$PWD/$RUNFILES_DIR"
fi
export RUNFILES_DIR

# Prints the canonical name of the repository that holds the calling script: nothing for the main one.
# $1 is how many calls up to look, 1 by default.
runfiles_current_repository() {
  local script="${BASH_SOURCE[${1:-1}]:-}"
  if [[ "$script" =~ ^(.*\.runfiles|\.\.)/([^/]+)/ || "$script" =~ (^|^\./|/bin/)external/([^/]+)/ ]]; then
    [[ "${BASH_REMATCH[2]}" == _main ]] || printf '%s\n' "${BASH_REMATCH[2]}"
  fi
}

# Prints where the runfile $1 is, or prints nothing and returns 1 if there is none.
# $2 is the repository whose names $1 uses, the caller's by default.
rlocation() {
  local path="$1"
  case "$path" in
    /*)
      printf '%s\n' "$path"
      return
      ;;
    ../* | */.. | */../* | ./* | */. | */./* | *//*)
      printf 'rlocation: the path %s is not normalized\n' "$path" >&2
      return 1
      ;;
  esac
  if [[ ! -d "${RUNFILES_DIR:-}" ]]; then
    printf 'rlocation: no runfiles folder to look for %s in\n' "$path" >&2
    return 1
  fi
  if [[ "$path" == */* && -f "$RUNFILES_DIR/_repo_mapping" ]]; then
    local viewer="${2-$(runfiles_current_repository 2)}" from apparent folder
    while IFS=, read -r from apparent folder; do
      if [[ "$from" == "$viewer" && "$apparent" == "${path%%/*}" ]]; then
        path="$folder/${path#*/}"
        break
      fi
    done <"$RUNFILES_DIR/_repo_mapping"
  fi
  [[ -e "$RUNFILES_DIR/$path" ]] || return 1
  printf '%s\n' "$RUNFILES_DIR/$path"
}

# Lets child programs find the same runfiles.
runfiles_export_envvars() {
  [[ -d "${RUNFILES_DIR:-}" ]] && export RUNFILES_DIR JAVA_RUNFILES="$RUNFILES_DIR"
}

export -f rlocation runfiles_current_repository runfiles_export_envvars

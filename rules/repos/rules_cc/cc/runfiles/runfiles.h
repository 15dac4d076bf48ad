// The runfiles library, under the names that @rules_cc gives it.
#pragma once

#include "tools/cpp/runfiles/runfiles.h"

namespace rules_cc::cc::runfiles {
using ::bazel::tools::cpp::runfiles::Runfiles;
}

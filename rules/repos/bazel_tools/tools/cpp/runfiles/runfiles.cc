#include "runfiles.h"

#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

namespace bazel {
namespace tools {
namespace cpp {
namespace runfiles {
namespace {

bool IsFolder(const std::string& path) {
  struct stat status;
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool IsNormalized(const std::string& path) {
  const std::string enclosed = "/" + path + "/";
  return !path.empty() && path.find("//") == std::string::npos &&
         enclosed.find("/./") == std::string::npos && enclosed.find("/../") == std::string::npos;
}

}  // namespace

Runfiles::Runfiles(const std::string& folder, const std::string& repository)
    : folder_(folder),
      repository_(repository),
      variables_{{"RUNFILES_DIR", folder}, {"JAVA_RUNFILES", folder}} {
  std::ifstream mapping(folder + "/_repo_mapping");
  for (std::string line; std::getline(mapping, line);) {
    const std::size_t comma = line.rfind(',');
    mapping_[line.substr(0, comma)] = line.substr(comma + 1);
  }
}

Runfiles* Runfiles::Create(const std::string& argv0, const std::string& repository, std::string* error) {
  for (const std::string& folder : {Variable("RUNFILES_DIR"), argv0 + ".runfiles", Variable("TEST_SRCDIR")}) {
    if (IsFolder(folder)) return new Runfiles(folder, repository);
  }
  if (error) *error = "no runfiles: RUNFILES_DIR and " + argv0 + ".runfiles are not folders";
  return nullptr;
}

Runfiles* Runfiles::Create(const std::string& argv0, std::string* error) { return Create(argv0, "", error); }

Runfiles* Runfiles::CreateForTest(const std::string& repository, std::string* error) {
  return Create("", repository, error);
}

Runfiles* Runfiles::CreateForTest(std::string* error) { return Create("", "", error); }

std::string Runfiles::Rlocation(const std::string& path, const std::string& repository) const {
  if (!IsNormalized(path)) return "";
  if (path[0] == '/') return path;
  const std::size_t slash = path.find('/');
  const auto mapped = mapping_.find(repository + "," + path.substr(0, slash));
  if (slash == std::string::npos || mapped == mapping_.end()) return folder_ + "/" + path;
  return folder_ + "/" + mapped->second + path.substr(slash);
}

}  // namespace runfiles
}  // namespace cpp
}  // namespace tools
}  // namespace bazel

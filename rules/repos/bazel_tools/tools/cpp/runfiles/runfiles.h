// Finds a C++ program's runfiles. pybuild always lays them out as a folder, so no manifest is read.

#ifndef PYBUILD_TOOLS_CPP_RUNFILES_RUNFILES_H_
#define PYBUILD_TOOLS_CPP_RUNFILES_RUNFILES_H_

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace bazel {
namespace tools {
namespace cpp {
namespace runfiles {

class Runfiles {
 public:
  // Each gives a new object that the caller owns, or null with the reason in `error`.
  // `repository` is the one whose names paths use: pass BAZEL_CURRENT_REPOSITORY.
  static Runfiles* Create(const std::string& argv0, std::string* error = nullptr);
  static Runfiles* Create(const std::string& argv0, const std::string& repository,
                          std::string* error = nullptr);
  static Runfiles* CreateForTest(std::string* error = nullptr);
  static Runfiles* CreateForTest(const std::string& repository, std::string* error = nullptr);

  // Where the runfile "repository/path" would be, or "" if the path is not normalized.
  std::string Rlocation(const std::string& path) const { return Rlocation(path, repository_); }
  std::string Rlocation(const std::string& path, const std::string& repository) const;

  // The variables that let a child program find the same runfiles.
  const std::vector<std::pair<std::string, std::string>>& EnvVars() const { return variables_; }

  std::unique_ptr<Runfiles> WithSourceRepository(const std::string& repository) const {
    return std::unique_ptr<Runfiles>(new Runfiles(folder_, repository));
  }

 private:
  Runfiles(const std::string& folder, const std::string& repository);

  std::string folder_;
  std::string repository_;
  // From "viewer,apparent name" to the folder of that repository.
  std::map<std::string, std::string> mapping_;
  std::vector<std::pair<std::string, std::string>> variables_;
};

}  // namespace runfiles
}  // namespace cpp
}  // namespace tools
}  // namespace bazel

#endif  // PYBUILD_TOOLS_CPP_RUNFILES_RUNFILES_H_

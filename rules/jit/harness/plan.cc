#include "plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verdict.h"

namespace {

bool is(const char* text, const char* word) { return strcmp(text, word) == 0; }

const char* next_field(char*& line) { return strsep(&line, "\t\n"); }

std::vector<size_t> read_sizes(const char* text) {
  std::vector<size_t> sizes;
  for (char* end; *text; text = end) sizes.push_back(strtoull(text, &end, 10));
  return sizes;
}

Argument read_argument(Role role, char* line) {
  Argument argument{};
  argument.role = role;
  argument.name = next_field(line);
  const char* type_name = next_field(line);
  for (const ElementType& type : kElementTypes)
    if (is(type.name, type_name)) argument.type = &type;
  argument.shape = read_sizes(next_field(line));
  for (size_t extent : argument.shape) argument.count *= extent;
  argument.fill = next_field(line);
  argument.expected = next_field(line);
  argument.atol = strtold(next_field(line), nullptr);
  argument.rtol = strtold(next_field(line), nullptr);
  argument.ulps = strtold(next_field(line), nullptr);
  return argument;
}

}  // namespace

Plan read_plan(const char* path) {
  FILE* file = fopen(path, "r");
  if (!file) fail("cannot read %s: %m", path);
  Plan plan;
  // Each line gets its own memory, which the plan points into.
  char* line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, file) > 0; line = nullptr) {
    const char* key = next_field(line);
    if (is(key, "entry")) plan.entry = {next_field(line), next_field(line)};
    if (is(key, "reference")) plan.reference = {next_field(line), next_field(line)};
    if (is(key, "global_size")) plan.global_size = read_sizes(next_field(line));
    if (is(key, "local_size")) plan.local_size = read_sizes(next_field(line));
    if (is(key, "repeat")) plan.repeat = strtoull(line, nullptr, 10);
    if (is(key, "input")) plan.arguments.push_back(read_argument(Role::kInput, line));
    if (is(key, "output")) plan.arguments.push_back(read_argument(Role::kOutput, line));
    if (is(key, "scratch")) plan.arguments.push_back(read_argument(Role::kScratch, line));
    if (is(key, "scalar")) plan.arguments.push_back(read_argument(Role::kScalar, line));
  }
  fclose(file);
  return plan;
}

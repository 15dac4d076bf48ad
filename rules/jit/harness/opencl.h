// The state behind OpenCL's work-item functions.
#pragma once

#include <stddef.h>

struct WorkItem {
  unsigned dimensions;
  size_t size[3];
  size_t id[3];
};

extern WorkItem work_item;

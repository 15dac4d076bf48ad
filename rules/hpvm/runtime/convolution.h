// Convolutions and dense layers of the `tensor` target, with their approximations.
#pragma once

#include "schedule.h"

namespace hpvm {

// Adds the tasks of a conv, group_conv or mul step, and returns its result. Both buffers are in NHWC order.
Buffer schedule_product(Schedule &schedule, const Step &step, Shape from, Buffer in);

}  // namespace hpvm

// Follows a tuner configuration, which lists a program's operations in the order that they run.
#pragma once

namespace hpvm {

// Leaves out every index that is `offset` modulo `period`; with a period of 0, none.
struct Skip {
  long period = 0, offset = 0;

  bool skips(long index) const { return period && index % period == offset; }
};

struct Knob {
  bool fp16 = false;
  Skip rows, columns;  // Perforation, of the output.
  Skip taps;           // Sampling, of the filters.
};

namespace tuner {

// Checks the whole file, and adopts its first configuration.
void load(const char *path);
void rewind();
// The knob for the next operation, which must be the one that the configuration expects.
Knob next(const char *operation);
void expect_end();

}  // namespace tuner
}  // namespace hpvm

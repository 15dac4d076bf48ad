// An argument's memory, fenced so that a stray access is caught and can be explained.
#pragma once

#include "plan.h"

// Laid out as: inaccessible pages, padding, the elements, less than kAlignment of padding,
// inaccessible pages. It lives as long as the process.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;

  // Holds what `recipe` says; see `fill_buffer`.
  Buffer(const Argument& argument, const char* recipe);

  const Argument& argument() const { return *argument_; }
  char* data() const { return data_; }
  size_t bytes() const { return argument_->count * argument_->type->bytes; }
  Number at(size_t index) const { return argument_->type->load(data_, index); }

  void make_read_only() const;
  // Whether `address` is in the elements, the padding or the inaccessible pages.
  bool is_near(const char* address) const;
  // The first byte of padding that was overwritten, or null.
  const char* damaged_padding() const;
  // Where `address` is, such as "element 16 of `out`, which has 16 elements". Valid until the next call.
  const char* describe(const char* address) const;
  // What the memory around the elements is filled with.
  char padding_byte() const;

 private:
  const Argument* argument_;
  char *begin_, *data_, *end_;
};

// Recipes are "values V..." (a single value stands for all), "iota", "random SEED LOW HIGH" and "file PATH".
void fill_buffer(const Buffer& buffer, const char* recipe);

// Prints the elements that are outside the argument's tolerance, and returns how many there are.
size_t count_mismatches(const Buffer& actual, const Buffer& expected, bool report_errors);

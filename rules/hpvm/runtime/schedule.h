// Runs a plan: a list of tasks that every chunk of images goes through, on as many threads as there may be.
#pragma once

#include "plan.h"

namespace hpvm {

// Memory that holds something for one chunk. Every thread has its own.
enum class Buffer : long {};

// Where the buffers are, for the chunk in hand.
struct Chunk {
  float *operator[](Buffer buffer) const { return addresses[long(buffer)]; }

  float *const *addresses;
  long first;     // The first image.
  long repeated;  // How many of its images the chunk before has too.
};

class Schedule {
 public:
  explicit Schedule(const Plan &plan) : batch_(plan.batch), chunk_(plan.chunk) {}

  // It lasts from the first task that uses it to the last.
  Buffer buffer(size_t bytes);
  // The chunk's part of a value on the host, only to be read.
  Buffer given(const Value &value);
  // Adds a task that copies a buffer in NCHW order to the chunk's part of a value.
  void keep(Buffer buffer, Value &value);

  // `work` takes a `Chunk`. Several threads call it at once.
  template <class Work> void add(std::initializer_list<Buffer> uses, Work work) {
    struct Closure : Task {
      explicit Closure(Work work) : work(std::move(work)) {}
      void run(Chunk chunk) const override { work(chunk); }
      Work work;
    };
    add_task(uses, new Closure(std::move(work)));
  }

  void run();

 private:
  struct Task {
    virtual ~Task() = default;
    virtual void run(Chunk chunk) const = 0;
  };
  struct Place {
    const Value *given;
    size_t floats, offset = 0;
    long first_use = -1, last_use = -1;
  };

  void add_task(std::initializer_list<Buffer> uses, Task *task);
  size_t lay_out();
  void work(float *memory);

  const long batch_, chunk_;
  long next_image_ = 0;
  std::vector<Place> places_;
  std::vector<std::unique_ptr<Task>> tasks_;
};

}  // namespace hpvm

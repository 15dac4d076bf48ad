#include "schedule.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

namespace hpvm {
namespace {

constexpr size_t kCacheLine = 64;

// As for OpenMP, whose variable may go on with the numbers for nested levels.
long allowed_threads() {
  const char *text = getenv("OMP_NUM_THREADS");
  if (!text || !*text) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
  }
  char *end;
  const long count = strtol(text, &end, 10);
  end += strspn(end, " \t");
  if (count < 1 || (*end && *end != ',')) fail("OMP_NUM_THREADS must be a positive number, not '%s'", text);
  return count;
}

// The same memory serves every plan, since fresh pages cost more than a small network does.
float *working_memory(size_t floats) {
  static Floats &memory = *new Floats;
  static size_t size = 0;
  if (floats > size) {
    memory.reset();
    memory = allocate_floats(size = floats);
  }
  return memory.get();
}

}  // namespace

Buffer Schedule::buffer(size_t bytes) {
  places_.push_back({nullptr, (bytes + kCacheLine - 1) / kCacheLine * kCacheLine / sizeof(float)});
  return Buffer(places_.size() - 1);
}

Buffer Schedule::given(const Value &value) {
  places_.push_back({&value, 0});
  return Buffer(places_.size() - 1);
}

void Schedule::keep(Buffer buffer, Value &value) {
  add({buffer}, [buffer, host = value.make_host(), image = value.image(), images = chunk_](Chunk chunk) {
    memcpy(host + (chunk.first + chunk.repeated) * image, chunk[buffer] + chunk.repeated * image,
           (images - chunk.repeated) * image * sizeof(float));
  });
}

void Schedule::add_task(std::initializer_list<Buffer> uses, Task *task) {
  for (Buffer buffer : uses) {
    Place &place = places_[long(buffer)];
    place.last_use = tasks_.size();
    if (place.first_use < 0) place.first_use = place.last_use;
  }
  tasks_.emplace_back(task);
}

// Gives each buffer the lowest offset that is free while it lasts, and returns the size of them all.
size_t Schedule::lay_out() {
  size_t total = 0;
  for (Place &place : places_) {
    for (const Place *other = places_.data(); other < &place;) {
      const bool meet = other->first_use <= place.last_use && place.first_use <= other->last_use;
      if (meet && other->offset < place.offset + place.floats && place.offset < other->offset + other->floats) {
        place.offset = other->offset + other->floats;
        other = places_.data();
      } else {
        other++;
      }
    }
    if (place.offset + place.floats > total) total = place.offset + place.floats;
  }
  return total;
}

void Schedule::work(float *memory) {
  std::vector<float *> addresses(places_.size());
  for (long image; (image = __atomic_fetch_add(&next_image_, chunk_, __ATOMIC_RELAXED)) < batch_;) {
    const long first = image + chunk_ > batch_ ? batch_ - chunk_ : image;
    for (size_t i = 0; i < places_.size(); i++) {
      const Value *given = places_[i].given;
      addresses[i] = given ? const_cast<float *>(given->host()) + first * given->image() : memory + places_[i].offset;
    }
    for (const auto &task : tasks_) task->run({addresses.data(), first, image - first});
  }
}

void Schedule::run() {
  const long chunks = (batch_ + chunk_ - 1) / chunk_, allowed = allowed_threads();
  const long threads = chunks < allowed ? chunks : allowed;
  const size_t floats = lay_out();
  float *memory = working_memory(threads * floats);

  struct Helper {
    Schedule *schedule;
    float *memory;
    pthread_t thread;
  };
  auto help = [](void *address) -> void * {
    const Helper *helper = static_cast<Helper *>(address);
    helper->schedule->work(helper->memory);
    return nullptr;
  };
  std::vector<Helper> helpers(threads - 1, {this, nullptr, {}});
  for (Helper &helper : helpers) {
    helper.memory = memory + (&helper - helpers.data() + 1) * floats;
    if (const int error = pthread_create(&helper.thread, nullptr, help, &helper))
      fail("cannot start %ld threads: %s", threads, strerror(error));
  }
  work(memory);
  for (const Helper &helper : helpers) pthread_join(helper.thread, nullptr);
}

}  // namespace hpvm

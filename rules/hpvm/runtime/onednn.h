// oneDNN's layouts and primitives, each made once and kept for the whole run.
#pragma once

#include <dlfcn.h>
#include <dnnl.h>
#include <dnnl_debug.h>

#include <vector>

#include "tensor.h"

namespace hpvm::onednn {

inline void check(dnnl_status_t status, const char *what) {
  if (status != dnnl_success) fail("oneDNN failed in %s: %s", what, dnnl_status2str(status));
}

inline dnnl_engine_t engine() {
  static const dnnl_engine_t cpu = [] {
    dnnl_engine_t created;
    check(dnnl_engine_create(&created, dnnl_cpu, 0), "creating an engine");
    return created;
  }();
  return cpu;
}

// Keeps oneDNN to the calling thread, since the order of its sums depends on how many threads it has.
class OneThread {
 public:
  OneThread() {
    static const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
    if (get) before_ = get();
    set(1);
  }
  OneThread(const OneThread &) = delete;
  ~OneThread() { set(before_); }

 private:
  static void set(int threads) {
    static const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
    if (set) set(threads);
  }

  int before_ = 1;
};

// Equal layouts are the same pointer.
using Layout = const_dnnl_memory_desc_t;

inline Layout intern(const_dnnl_memory_desc_t description) {
  static auto &known = *new std::vector<Layout>;
  for (Layout layout : known)
    if (dnnl_memory_desc_equal(layout, description)) return layout;
  dnnl_memory_desc_t copy;
  check(dnnl_memory_desc_clone(&copy, description), "copying a layout");
  known.push_back(copy);
  return copy;
}

// With `dnnl_format_tag_any`, a primitive chooses.
inline Layout layout_of(const std::vector<dnnl_dim_t> &sizes, dnnl_format_tag_t order) {
  dnnl_memory_desc_t description;
  check(dnnl_memory_desc_create_with_tag(&description, sizes.size(), sizes.data(), dnnl_f32, order),
        "describing a tensor");
  const Layout interned = intern(description);
  dnnl_memory_desc_destroy(description);
  return interned;
}

inline Layout layout(Shape shape, dnnl_format_tag_t order) {
  return layout_of({shape.n, shape.c, shape.h, shape.w}, order);
}

inline size_t bytes(Layout layout) { return dnnl_memory_desc_get_size(layout); }

struct Argument {
  int role;
  const void *data;
};

class Primitive {
 public:
  // The primitive that `describe` stands for, followed by `activation` unless that is undefined. `key` has all
  // that the description depends on.
  template <class Describe>
  static const Primitive &get(const char *name, std::vector<long> key, dnnl_alg_kind_t activation, Describe describe) {
    key.push_back(long(name));
    key.push_back(activation);
    for (const Primitive *known = newest_; known; known = known->older_)
      if (known->key_ == key) return *known;
    const OneThread alone;
    const dnnl_primitive_attr_t attributes = make_attributes(name, activation);
    dnnl_primitive_desc_t description;
    check(describe(&description, attributes), name);
    dnnl_primitive_attr_destroy(attributes);
    return *(newest_ = new Primitive(name, std::move(key), description));
  }

  Layout layout(int role) const { return intern(described(role)); }
  size_t scratch_bytes() const { return bytes(described(DNNL_ARG_SCRATCHPAD)); }

  // Any number of threads may do this at once, each with its own DNNL_ARG_SCRATCHPAD.
  void run(const Argument *arguments, int count) const {
    const OneThread alone;
    dnnl_exec_arg_t wrapped[kMostArguments];
    for (int i = 0; i < count; i++) {
      const auto [role, data] = arguments[i];
      wrapped[i].arg = role;
      check(dnnl_memory_create(&wrapped[i].memory, described(role), engine(), const_cast<void *>(data)), name_);
    }
    dnnl_stream_t stream;
    check(dnnl_stream_create(&stream, engine(), dnnl_stream_default_flags), name_);
    check(dnnl_primitive_execute(primitive_, stream, count, wrapped), name_);
    check(dnnl_stream_wait(stream), name_);
    dnnl_stream_destroy(stream);
    for (int i = 0; i < count; i++) dnnl_memory_destroy(wrapped[i].memory);
  }

  static constexpr int kMostArguments = 8;

 private:
  Primitive(const char *name, std::vector<long> key, dnnl_primitive_desc_t description)
      : name_(name), key_(std::move(key)), description_(description), older_(newest_) {
    check(dnnl_primitive_create(&primitive_, description), name);
  }

  static dnnl_primitive_attr_t make_attributes(const char *name, dnnl_alg_kind_t activation) {
    dnnl_primitive_attr_t attributes;
    check(dnnl_primitive_attr_create(&attributes), name);
    check(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user), name);
    if (activation == dnnl_alg_kind_undef) return attributes;
    dnnl_post_ops_t after;
    check(dnnl_post_ops_create(&after), name);
    check(dnnl_post_ops_append_eltwise(after, activation, 0, 0), name);
    check(dnnl_primitive_attr_set_post_ops(attributes, after), name);
    dnnl_post_ops_destroy(after);
    return attributes;
  }

  const_dnnl_memory_desc_t described(int role) const {
    return dnnl_primitive_desc_query_md(description_, dnnl_query_exec_arg_md, role);
  }

  static inline const Primitive *newest_ = nullptr;

  const char *name_;
  const std::vector<long> key_;
  const dnnl_primitive_desc_t description_;
  dnnl_primitive_t primitive_;
  const Primitive *older_;
};

}  // namespace hpvm::onednn

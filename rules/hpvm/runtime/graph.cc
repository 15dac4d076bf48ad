// Records a dataflow graph by calling its root function, and runs it.
#include <hpvm.h>
#include <string.h>

#include <vector>

#include "backend.h"

namespace hpvm {
namespace {

constexpr long kUnbound = -2, kParent = -1;

// Where a value comes from: an output of a sibling, or an input of the parent.
struct Source {
  long node = kUnbound;
  size_t port = 0;
};

struct Node {
  Function function;
  std::vector<Source> inputs;
  std::vector<Word> results;
  bool done = false;
};

// What one call of a node's function declared. A leaf has results; any other node has children.
struct Recording {
  std::vector<Node> children;
  std::vector<Source> outputs;
  std::vector<Word> results;
};

Recording *recording = nullptr;

Recording &current(const char *call, unsigned streaming = 0) {
  if (!recording) fail("%s was called outside a node", call);
  if (streaming) fail("%s: streaming is not supported", call);
  return *recording;
}

// A node's handle is its position among its siblings, counted from 1, which is how messages name it.
long position(void *handle, const char *call) {
  const Word number = reinterpret_cast<Word>(handle);
  if (number < 1 || number > recording->children.size()) fail("%s: %p is not a child of this node", call, handle);
  return number - 1;
}

void connect(Source source, void *handle, unsigned input, const char *call) {
  const long node = position(handle, call);
  std::vector<Source> &inputs = recording->children[node].inputs;
  if (input >= inputs.size()) fail("%s: node %ld has no input %u", call, node + 1, input);
  if (inputs[input].node != kUnbound) fail("%s: input %u of node %ld is connected twice", call, input, node + 1);
  inputs[input] = source;
}

// The first node, in order of creation, that has yet to run and has all its inputs.
Node &next_ready(Recording &graph) {
  for (Node &node : graph.children) {
    bool ready = !node.done;
    for (const Source &source : node.inputs) ready &= source.node < 0 || graph.children[source.node].done;
    if (ready) return node;
  }
  fail("the graph has a cycle");
}

std::vector<Word> gather(const Recording &graph, const std::vector<Word> &arguments,
                         const std::vector<Source> &sources, long node) {
  std::vector<Word> values(sources.size());
  for (size_t i = 0; i < sources.size(); i++) {
    const auto [from, port] = sources[i];
    if (from == kUnbound && node == kParent) fail("output %zu of the graph is not connected", i);
    if (from == kUnbound) fail("input %zu of node %ld is not connected", i, node + 1);
    if (from == kParent && port >= arguments.size()) fail("the parent of node %ld has no input %zu", node + 1, port);
    if (from != kParent && port >= graph.children[from].results.size()) fail("node %ld has no output %zu", from + 1, port);
    values[i] = (from == kParent ? arguments : graph.children[from].results)[port];
  }
  return values;
}

// A deep network's intermediate tensors would together take gigabytes.
void free_consumed(const Recording &graph, size_t first_tensor) {
  std::vector<Word> awaited;
  auto await = [&](const std::vector<Source> &sources) {
    for (const auto [from, port] : sources)
      if (from >= 0 && port < graph.children[from].results.size())
        awaited.push_back(graph.children[from].results[port]);
  };
  await(graph.outputs);
  for (const Node &node : graph.children)
    if (!node.done) await(node.inputs);
  free_since(first_tensor, awaited.data(), awaited.size());
}

std::vector<Word> run(Function function, const std::vector<Word> &arguments) {
  Recording graph;
  recording = &graph;
  function.call(function.address, arguments.data());
  recording = nullptr;
  if (graph.children.empty()) return graph.results;

  const size_t first_tensor = next_serial();
  for (size_t ran = 0; ran < graph.children.size(); ran++) {
    Node &node = next_ready(graph);
    node.results = run(node.function, gather(graph, arguments, node.inputs, &node - graph.children.data()));
    node.done = true;
    free_consumed(graph, first_tensor);
  }
  return gather(graph, arguments, graph.outputs, kParent);
}

}  // namespace

void initialize(const char *conf_file) { backend::configure(conf_file); }

void *create_node(unsigned dimensions, Function function) {
  std::vector<Node> &children = current("__hpvm__createNodeND").children;
  if (dimensions) fail("__hpvm__createNodeND: replicated nodes are not supported");
  children.push_back({function, std::vector<Source>(function.arity), {}});
  return reinterpret_cast<void *>(children.size());
}

void set_results(unsigned declared, const Word *results, size_t count) {
  if (declared != count) fail("__hpvm__return announces %u values and is given %zu", declared, count);
  current("__hpvm__return").results = std::vector<Word>(results, results + count);
}

void *launch(unsigned streaming, Function root, void *packed) {
  if (streaming) fail("__hpvm__launch: streaming is not supported");
  if (recording) fail("__hpvm__launch was called inside a node");
  // The struct is packed, so its words may not be aligned.
  std::vector<Word> arguments(root.arity);
  auto word = [&](size_t index) { return static_cast<char *>(packed) + index * sizeof(Word); };
  for (size_t i = 0; i < root.arity; i++) memcpy(&arguments[i], word(i), sizeof(Word));
  backend::begin_launch();
  const std::vector<Word> results = run(root, arguments);
  for (Word result : results) hpvm_request_tensor(reinterpret_cast<void *>(result), 0);
  backend::end_launch();
  for (size_t i = 0; i < results.size(); i++) memcpy(word(root.arity + i), &results[i], sizeof(Word));
  return packed;
}

}  // namespace hpvm

using namespace hpvm;

void __hpvm__bindIn(void *node, unsigned parent_input, unsigned input, unsigned streaming) {
  current(__func__, streaming);
  connect({kParent, parent_input}, node, input, __func__);
}

void *__hpvm__edge(void *source, void *node, unsigned, unsigned output, unsigned input, unsigned streaming) {
  current(__func__, streaming);
  connect({position(source, __func__), output}, node, input, __func__);
  return nullptr;
}

void __hpvm__bindOut(void *node, unsigned output, unsigned parent_output, unsigned streaming) {
  std::vector<Source> &outputs = current(__func__, streaming).outputs;
  while (outputs.size() <= parent_output) outputs.push_back({});
  if (outputs[parent_output].node != kUnbound) fail("%s: output %u is connected twice", __func__, parent_output);
  outputs[parent_output] = {position(node, __func__), output};
}

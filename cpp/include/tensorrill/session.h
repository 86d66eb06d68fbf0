#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "tensorrill/graph.h"

namespace tensorrill {

// What is left unset comes from `config_proto`, or else has TensorFlow's default.
struct TENSORRILL_API SessionOptions {
  std::optional<int> intra_op_threads = {};  // 0 means one per processor.
  std::optional<int> inter_op_threads = {};
  std::map<std::string, int> device_count = {};  // Such as {{"CPU", 2}, {"GPU", 0}}.
  std::optional<bool> allow_soft_placement = {};
  std::optional<std::chrono::milliseconds> timeout = {};  // For each run.
  std::string config_proto = {};                          // A serialized ConfigProto.

  // Throws if `config_proto` is malformed, as making a session would.
  void validate() const;
};

struct RunOptions {
  std::optional<std::chrono::milliseconds> timeout = {};  // In place of the session's.
  std::stop_token stop = {};                              // Cancels this run alone.
  std::string run_options_proto = {};                     // A serialized RunOptions.
  std::string* run_metadata_proto = nullptr;              // Receives a serialized RunMetadata.
};

struct Device {
  std::string name;
  std::string type;
  int64_t memory_bytes = 0;
};

// A tensor or a node, by handle or by name. Handles spare a run the lookup.
class TENSORRILL_API Endpoint {
 public:
  Endpoint(const Operation& operation, int index = 0) noexcept;
  Endpoint(const Output& output) noexcept;
  Endpoint(std::string name) noexcept : name_(std::move(name)) {}
  Endpoint(const char* name) : name_(name) {}

 private:
  friend struct detail::Access;

  std::string name_;
  uint64_t graph_ = 0;  // Its serial number, if this came from a handle.
  int node_ = 0;
  int index_ = 0;
};

struct Feed {
  Endpoint tensor;
  Tensor value;
};

// One request, planned once. While its feeds keep their shapes, a call soon stops allocating. One thread at a
// time may use it, so prepare one for each thread. It keeps its session alive.
class TENSORRILL_API Call {
 public:
  Call(Call&&) noexcept;
  Call& operator=(Call&&) noexcept;
  ~Call();

  // Takes a value for each feed, and returns one for each fetch. The next call replaces those; to keep one,
  // copy its Tensor.
  std::span<const Tensor> operator()(List<Tensor> values = {}, const RunOptions& options = {});

 private:
  friend class Session;
  explicit Call(std::unique_ptr<detail::CallState> state);

  std::unique_ptr<detail::CallState> state_;
};

// One run spread over several calls, in which no node runs twice. One thread at a time may use it.
class TENSORRILL_API PartialRun {
 public:
  PartialRun(PartialRun&&) noexcept;
  PartialRun& operator=(PartialRun&&) noexcept;
  ~PartialRun();

  std::vector<Tensor> run(List<Feed> feeds, List<Endpoint> fetches, List<Endpoint> targets = {});

 private:
  friend class Session;
  explicit PartialRun(std::unique_ptr<detail::PartialRunState> state);

  std::unique_ptr<detail::PartialRunState> state_;
};

// Runs parts of a graph, and holds the values of its variables. Copies refer to the same session, and any
// number of threads may use it at once. It stays usable after an error.
class TENSORRILL_API Session {
 public:
  explicit Session(const Graph& graph, const SessionOptions& options = {});
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;

  // Returns a value for each fetch, and runs the targets for their effects. Results share memory with
  // nothing.
  std::vector<Tensor> run(List<Feed> feeds, List<Endpoint> fetches, List<Endpoint> targets = {},
                          const RunOptions& options = {}) const;
  Call prepare(List<Endpoint> feeds, List<Endpoint> fetches, List<Endpoint> targets = {}) const;
  // Names everything that its calls may feed, fetch or run.
  PartialRun start_partial_run(List<Endpoint> feeds, List<Endpoint> fetches,
                               List<Endpoint> targets = {}) const;

  std::vector<Device> devices() const;
  // Cancels the runs in progress, and refuses new ones.
  void close() const noexcept;

 private:
  std::shared_ptr<detail::SessionState> state_;
};

}  // namespace tensorrill

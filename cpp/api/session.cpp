#include "tensorrill/session.h"

#include <mutex>
#include <ranges>

#include "api/access.h"
#include "api/boundary.h"
#include "api/prefix_match.h"
#include "session/partial_run.h"

namespace tensorrill {
namespace detail {

struct SessionState {
  SessionState(const std::shared_ptr<GraphState>& graph, const core::SessionConfig& config)
      : graph(*graph), session({graph, &graph->graph}, config) {}

  GraphState& graph;  // `session` keeps it alive.
  core::Session session;
};

struct CallState {
  std::shared_ptr<SessionState> owner;
  core::Request request;
  core::Session::Repeated repeated;
  std::vector<core::Tensor> feeds;
  std::vector<core::Tensor> fetched;
  std::vector<Tensor> results;  // Apart from `fetched`, so that they may be fed to the next call.
};

struct PartialRunState {
  std::shared_ptr<SessionState> owner;
  core::PartialRun progress;
};

core::Output Access::resolve(const Endpoint& endpoint, GraphState& state) {
  if (endpoint.graph_ == state.serial) return {endpoint.node_, endpoint.index_};
  if (endpoint.graph_ != 0)
    core::fail(Code::kInvalidArgument, "A feed, fetch or target is not an element of this session's graph");
  const std::lock_guard lock(state.mutex);
  return find_output(state.graph, endpoint.name_);
}

}  // namespace detail

namespace {

using detail::Access;

class StoppableHost final : public core::Host {
 public:
  explicit StoppableHost(const std::stop_token* stop = nullptr) : stop_(stop) {}

  void poll() override {
    if (stop_ != nullptr && stop_->stop_requested()) core::fail(Code::kCancelled, "Run call was cancelled");
  }

 private:
  const std::stop_token* stop_;
};

core::SessionConfig to_core(const SessionOptions& options) {
  core::SessionConfig config;
  try {
    config = core::SessionConfig::parse(options.config_proto);
  } catch (const core::Error& error) {
    core::fail(Code::kInvalidArgument, "Unparseable ConfigProto: {}", error.message());
  }
  if (options.intra_op_threads) config.intra_op_parallelism_threads = *options.intra_op_threads;
  if (options.inter_op_threads) config.inter_op_parallelism_threads = *options.inter_op_threads;
  if (options.allow_soft_placement) config.allow_soft_placement = *options.allow_soft_placement;
  if (options.timeout) config.operation_timeout_in_ms = options.timeout->count();
  for (const auto& [type, count] : options.device_count) config.device_count[type] = count;
  return config;
}

// Calls `run(host, options)` as `options` ask.
template <class Run>
void run_with(const RunOptions& options, const Run& run) {
  core::RunOptions own;
  try {
    if (!options.run_options_proto.empty()) own = core::RunOptions::parse(options.run_options_proto);
  } catch (const core::Error& error) {
    core::fail(Code::kInvalidArgument, "Unparseable RunOptions proto: {}", error.message());
  }
  if (options.timeout) own.timeout_in_ms = options.timeout->count();
  StoppableHost host(&options.stop);
  host.poll();
  std::string metadata = run(host, own);
  if (options.run_metadata_proto != nullptr) *options.run_metadata_proto = std::move(metadata);
}

template <class Feeds>
core::Request request_for(detail::GraphState& graph, const Feeds& feeds, List<Endpoint> fetches,
                          List<Endpoint> targets) {
  core::Request request;
  for (const Endpoint& feed : feeds) request.feeds.push_back(Access::resolve(feed, graph));
  for (const Endpoint& fetch : fetches) request.fetches.push_back(Access::resolve(fetch, graph));
  for (const Endpoint& target : targets) request.targets.push_back(Access::resolve(target, graph).node);
  return request;
}

// The core may keep a tensor that has a buffer, and the host could then change a variable by it.
core::Tensor lend(const Tensor& value) {
  const core::Tensor& own = Access::core_of(value);
  return core::Tensor::borrow(own.dtype(), own.shape(), own.data());
}

// Calls `run(request, feeds, results)`.
template <class Run>
std::vector<Tensor> run_once(detail::SessionState& state, List<Feed> feeds, List<Endpoint> fetches,
                             List<Endpoint> targets, const Run& run) {
  return guarded([&] {
    const core::Request request =
        request_for(state.graph, std::views::transform(feeds, &Feed::tensor), fetches, targets);
    std::vector<core::Tensor> values;
    values.reserve(feeds.size() + fetches.size());
    for (const Feed& feed : feeds) values.push_back(lend(feed.value));
    values.resize(feeds.size() + fetches.size());
    const std::span<core::Tensor> fetched = std::span(values).last(fetches.size());
    run(request, std::span(values).first(feeds.size()), fetched);
    check_alive(state.session.graph(), request.fetches, fetched);
    std::vector<Tensor> results(fetched.size());
    for (size_t i = 0; i < fetched.size(); ++i) Access::core_of(results[i]) = std::move(fetched[i]);
    return results;
  });
}

template <class State>
State& state_of(const std::unique_ptr<State>& state) {
  if (!state) refuse(Code::kFailedPrecondition, "This object was moved from");
  return *state;
}

}  // namespace

void SessionOptions::validate() const {
  guarded([&] { to_core(*this); });
}

Endpoint::Endpoint(const Operation& operation, int index) noexcept
    : graph_(Access::state_of(operation)->serial), node_(operation.id()), index_(index) {}
Endpoint::Endpoint(const Output& output) noexcept : Endpoint(output.operation(), output.index()) {}

Session::Session(const Graph& graph, const SessionOptions& options) {
  core::add_prefix_match_kernel();
  state_ = guarded(
      [&] { return std::make_shared<detail::SessionState>(Access::state_of(graph), to_core(options)); });
}

std::vector<Tensor> Session::run(List<Feed> feeds, List<Endpoint> fetches, List<Endpoint> targets,
                                 const RunOptions& options) const {
  return run_once(*state_, feeds, fetches, targets,
                  [&](const core::Request& request, auto fed, auto fetched) {
                    run_with(options, [&](core::Host& host, const core::RunOptions& own) {
                      return state_->session.run(request, fed, fetched, host, own);
                    });
                  });
}

Call Session::prepare(List<Endpoint> feeds, List<Endpoint> fetches, List<Endpoint> targets) const {
  return guarded([&] {
    auto call = std::make_unique<detail::CallState>();
    StoppableHost host;
    call->owner = state_;
    call->request = request_for(state_->graph, feeds, fetches, targets);
    call->repeated = state_->session.prepare(call->request, host);
    call->feeds.resize(feeds.size());
    call->fetched.resize(fetches.size());
    call->results.resize(fetches.size());
    return Call(std::move(call));
  });
}

PartialRun Session::start_partial_run(List<Endpoint> feeds, List<Endpoint> fetches,
                                      List<Endpoint> targets) const {
  return guarded([&] {
    core::PartialRun progress(request_for(state_->graph, feeds, fetches, targets));
    return PartialRun(
        std::make_unique<detail::PartialRunState>(detail::PartialRunState{state_, std::move(progress)}));
  });
}

std::vector<Device> Session::devices() const {
  return guarded([&] {
    std::vector<Device> devices;
    for (const core::Device& each : state_->session.devices().list)
      devices.push_back(
          {to_text(each.name), each.name.type.value_or(""), static_cast<int64_t>(memory_limit(each))});
    return devices;
  });
}

void Session::close() const noexcept { state_->session.close(); }

Call::Call(std::unique_ptr<detail::CallState> state) : state_(std::move(state)) {}
Call::Call(Call&&) noexcept = default;
Call& Call::operator=(Call&&) noexcept = default;
Call::~Call() = default;

std::span<const Tensor> Call::operator()(List<Tensor> values, const RunOptions& options) {
  detail::CallState& call = state_of(state_);
  if (values.size() != call.feeds.size())
    refuse(Code::kInvalidArgument, "Expected {} feed tensors, but got {}", call.feeds.size(), values.size());
  guarded([&] {
    core::Session& session = call.owner->session;
    for (size_t i = 0; i < values.size(); ++i) call.feeds[i] = lend(values[i]);
    run_with(options, [&](core::Host& host, const core::RunOptions& own) {
      return session.run(call.repeated, call.feeds, call.fetched, host, own);
    });
    check_alive(session.graph(), call.request.fetches, call.fetched);
  });
  for (size_t i = 0; i < call.fetched.size(); ++i)
    Access::core_of(call.results[i]) = std::move(call.fetched[i]);
  return call.results;
}

PartialRun::PartialRun(std::unique_ptr<detail::PartialRunState> state) : state_(std::move(state)) {}
PartialRun::PartialRun(PartialRun&&) noexcept = default;
PartialRun& PartialRun::operator=(PartialRun&&) noexcept = default;
PartialRun::~PartialRun() = default;

std::vector<Tensor> PartialRun::run(List<Feed> feeds, List<Endpoint> fetches, List<Endpoint> targets) {
  detail::PartialRunState& partial = state_of(state_);
  return run_once(*partial.owner, feeds, fetches, targets,
                  [&](const core::Request& part, auto fed, auto fetched) {
                    StoppableHost host;
                    partial.progress.run(partial.owner->session, part, fed, fetched, host);
                  });
}

}  // namespace tensorrill

#include "host.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iterator>
#include <utility>

namespace robot_contact_control {
namespace {

constexpr double kNanosecond = 1e-9;
constexpr int64_t kLongestIdle = 20'000'000;    // ns
constexpr int64_t kLongestFault = 100'000'000;  // ns; a change of mode can look like a fault
constexpr int64_t kBlindWarning = 500'000'000;  // ns
constexpr int64_t kMeanCycles = 1000;
constexpr auto kPollPeriod = std::chrono::milliseconds(10);
constexpr double kTurn = 2 * M_PI;

bool is_position(const rcc_options& options) {
  return options.robot_command_interface == RCC_COMMAND_INTERFACE_POSITION;
}

/// gettid() without the system call: Linux builds a thread's clock from its id.
int thread_id() {
  clockid_t clock;
  return pthread_getcpuclockid(pthread_self(), &clock) == 0 ? ~(clock >> 3) : 0;
}

}  // namespace

Host::Host(HostOptions options)
    : options_(std::move(options)),
      library_(options_.library),
      block_(options_.block),
      joints_(block_->chain.joints),
      takes_positions_(is_position(block_->gains.content.options)),
      terms_(block_->chain),
      timeline_(options_.period, options_.simulated),
      inherits_positions_(options_.inherits_positions) {
  block_->timing = {};
  block_->timing.period = options_.period * kNanosecond;
  block_.poll_watchers();
  monitor_ = std::thread(&Host::monitor, this);
}

Host::~Host() {
  closing_ = true;
  monitor_.join();
}

const char* Host::engage(const Reading& reading) {
  if (!block_.is_current()) return "the block was replaced; configure the plugin again";
  if (!block_->command.content.enabled) return "contact_controller is not active; activate it";
  if (is_position(block_->gains.content.options) != takes_positions_) {
    return "robot.command_interface has changed; configure the plugin again";
  }
  for (size_t j = 0; j < joints_; ++j) {
    if (!std::isfinite(reading.q[j]) || !std::isfinite(reading.v[j])) {
      return "the hardware reports no valid joint state";
    }
  }
  auto& measured = block_->measured;
  measured.engaged = measured.resumed = true;
  measured.simulated = options_.simulated;
  std::copy_n(reading.q.data(), joints_, measured.q);
  idle_for_ = faulted_for_ = zero_effort_for_ = no_wrench_for_ = 0;
  effort_seen_ = false;
  timeline_.restart();
  // One reading may be a glitch. It serves only where the standing command may be an old one.
  commands_.position = reading.q;
  if (std::exchange(inherits_positions_, false)) commands_.position.fill(NAN);
  park(reinterpret_cast<const double*>(terms_.compute(measured.q, reading.v.data()).gravity));
  return nullptr;
}

bool Host::step(int64_t ros_time, int64_t elapsed, const Reading& reading) {
  const auto start = std::chrono::steady_clock::now();
  auto& measured = block_->measured;
  measured.time = timeline_.advance(ros_time, elapsed) * kNanosecond;
  measure(reading);
  library_.cycle(*block_, terms_.compute(measured.q, measured.v));
  faulted_for_ = reading.robot_fault != 0.0 ? faulted_for_ + options_.period : 0;
  const bool in_control = take_output(reading) && faulted_for_ < kLongestFault;
  count(elapsed, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return in_control;
}

void Host::release() {
  // Before the first command, `engage` has parked the arm and the cycle's terms are old.
  if (!block_->measured.resumed) park(block_->state.terms.gravity);
  record_release();
  block_->output.enabled = false;
  __atomic_store_n(&block_->measured.engaged, false, __ATOMIC_RELEASE);
}

/// No cycle follows, so the ring's last record must say how things stand. It may already.
void Host::record_release() {
  auto& output = block_->output;
  const bool wanted = !block_->command.content.enabled;
  if (block_->measured.resumed || (output.stop && !wanted)) {
    output.stop = true;
    return;
  }
  output.stop = true;
  output.enabled = false;
  output.phase = wanted ? RCC_PHASE_FREE : RCC_PHASE_FAULT;
  if (wanted || output.fault == RCC_FAULT_NONE) {
    output.fault = wanted ? RCC_FAULT_NONE : RCC_FAULT_STALE_STATE;
    output.cause_value = output.cause_limit = 0.0;
  }
  block_->ring[block_->written % std::size(block_->ring)] = output;
  __atomic_store_n(&block_->written, block_->written + 1, __ATOMIC_RELEASE);
}

void Host::measure(const Reading& reading) {
  auto& measured = block_->measured;
  for (size_t j = 0; j < joints_; ++j) {
    measured.q[j] = reading.q[j];
    measured.v[j] = reading.v[j];
    measured.torque[j] = reading.effort[j];
    effort_seen_ |= options_.has_effort && reading.effort[j] != 0.0 && !std::isnan(reading.effort[j]);
  }
  // An interface that nobody writes would look like a contact as large as the arm's weight.
  measured.has_torque = effort_seen_;
  if (options_.has_effort && !effort_seen_) zero_effort_for_ += options_.period;
  // Likewise a sensor that has never read a number is absent, and not one that has failed.
  const auto is_number = [](double value) { return !std::isnan(value); };
  wrench_seen_ |= std::any_of(reading.wrench.begin(), reading.wrench.end(), is_number);
  measured.has_wrench = options_.has_wrench && wrench_seen_;
  if (options_.has_wrench && !wrench_seen_) no_wrench_for_ += options_.period;
  std::copy(reading.wrench.begin(), reading.wrench.end(), measured.wrench);
  const bool faulted = reading.robot_fault != 0.0;
  measured.has_speed_scale = options_.has_speed_scale || faulted;
  measured.speed_scale = faulted ? 0.0 : reading.speed_scale;
}

bool Host::take_output(const Reading& reading) {
  const auto& output = block_->output;
  const auto& state = block_->state;
  const bool stopped = output.stop && !block_->measured.resumed;
  if (output.enabled && is_position(state.gains.options) != takes_positions_) return false;
  if (output.enabled && stopped) {
    if (servo_holds(reading)) return true;
    // An arm that has been left behind gets its own position, since a driver may keep the last one.
    if (takes_positions_) std::copy_n(output.position, joints_, commands_.position.begin());
    return false;
  }
  // An activation may wait a cycle for its gains, or for a valid state that a second one confirms.
  // Meanwhile the last commands stand.
  if (output.stop) {
    idle_for_ += options_.period;
    return idle_for_ < kLongestIdle;
  }
  idle_for_ = 0;
  block_->measured.resumed = false;
  const bool believed = takes_positions_ || state.clock.invalid_for == 0.0;
  for (size_t j = 0; j < joints_; ++j) {
    const double position = takes_positions_ ? output.position[j] : reading.q[j];
    if (std::isfinite(position) && believed) commands_.position[j] = position;
    commands_.effort[j] = output.torque[j];
  }
  return true;
}

/// An arm that takes positions is stopped by a command that stands still. The cycle then runs on,
/// so a reset finds the sensor's zero intact. That needs an arm that is known to be at the command.
bool Host::servo_holds(const Reading& reading) const {
  const auto why = block_->output.cause_detail;
  const double most = block_->state.gains.options.limits_state_mismatch;
  bool holds = takes_positions_ && why != RCC_HANDOVER_NONE && why != RCC_HANDOVER_STATE_IN_DOUBT;
  for (size_t j = 0; j < joints_; ++j) {
    holds &= std::abs(std::remainder(reading.q[j] - commands_.position[j], kTurn)) <= most;
  }
  return holds;
}

void Host::park(const double* gravity) {
  const auto& gains = block_->gains.content;
  for (size_t j = 0; j < joints_; ++j) {
    const double limit = gains.tuning.limits_torque[j];
    commands_.effort[j] =
        gains.options.robot_adds_gravity ? 0.0 : std::clamp(gravity[j], -limit, limit);
  }
}

void Host::count(int64_t elapsed, double compute) {
  auto& timing = block_->timing;
  const double lateness = options_.simulated ? 0.0 : (elapsed - options_.period) * kNanosecond;
  timing.cycles += 1;
  timing.late_cycles += lateness + compute > timing.period;
  timing.worst_lateness = std::max(timing.worst_lateness, lateness);
  timing.mean_compute += (compute - timing.mean_compute) / std::min(timing.cycles, kMeanCycles);
  timing.worst_compute = std::max(timing.worst_compute, compute);
  update_thread_.store(thread_id(), std::memory_order_relaxed);
}

void Host::monitor() {
  const sched_param ordinary{};  // a driver may have left the thread that started this real-time
  pthread_setschedparam(pthread_self(), SCHED_OTHER, &ordinary);
  bool no_effort = false, no_wrench = false;
  const auto warn_once = [this](bool& warned, bool wrong, const char* text) {
    if (!std::exchange(warned, wrong) && wrong && options_.warn) options_.warn(text);
  };
  for (; !closing_; std::this_thread::sleep_for(kPollPeriod)) {
    block_.poll_watchers();
    const int policy = update_thread_ ? sched_getscheduler(update_thread_) : SCHED_OTHER;
    block_->timing.realtime = policy == SCHED_FIFO || policy == SCHED_RR;

    const auto& options = block_->gains.content.options;
    const bool uses_effort = options.robot_effort_source != RCC_EFFORT_SOURCE_COMMAND;
    warn_once(no_effort, zero_effort_for_ >= kBlindWarning && uses_effort,
              "the effort feedback is all zero (or not a number), so it is ignored until it moves. "
              "If this hardware measures no torque, set robot.effort_source to command");
    warn_once(no_wrench, no_wrench_for_ >= kBlindWarning && options.sensor_use,
              "the force sensor reads NaN, as mock hardware's does, so no force is felt until it "
              "gives numbers. Check its driver and hardware.sensor, or set sensor.use to false");
  }
}

}  // namespace robot_contact_control

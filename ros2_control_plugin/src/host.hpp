// The C++ host of the cycle: Pinocchio's terms, then the kernel. It knows no ROS and no control law.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "kernel_library.hpp"
#include "shared_block.hpp"
#include "terms.hpp"
#include "timeline.hpp"

namespace robot_contact_control {

using Joints = std::array<double, RCC_MAX_JOINTS>;

/// What the hardware reports, with joints from base to tool.
struct Reading {
  Joints q{}, v{}, effort{};
  std::array<double, 6> wrench{};
  double speed_scale = 1.0;  // the share of a commanded motion that the robot carries out
  double robot_fault = 0.0;  // not zero while the robot has stopped itself
};

/// What to send. An arm that takes torques gets its own position back, since KUKA's needs one.
/// NaN leaves the hardware's command as it stands.
struct Commands {
  Joints effort{}, position{};
};

struct HostOptions {
  std::string block, library;  // paths
  int64_t period = 0;          // ns
  bool simulated = false;      // ROS time comes from a simulator
  bool has_effort = false, has_wrench = false, has_speed_scale = false;
  bool inherits_positions = false;  // another controller commands them until the first activation
  std::function<void(const char*)> warn;  // called from a thread that is not real-time
};

class Host {
 public:
  /// Throws std::runtime_error if the block or the library cannot be trusted.
  explicit Host(HostOptions options);
  ~Host();

  size_t joints() const { return joints_; }
  bool takes_positions() const { return takes_positions_; }
  const Commands& commands() const { return commands_; }

  /// Takes the arm, with commands that keep it where it is, or else returns why not.
  const char* engage(const Reading& reading);
  /// Runs one cycle, with no allocation, lock or system call. Times are in nanoseconds.
  /// False means that the hardware's own stop must take over.
  bool step(int64_t ros_time, int64_t elapsed, const Reading& reading);
  /// Gives the arm up. The commands become ones that hardware may keep: gravity, and no more.
  void release();

 private:
  void measure(const Reading& reading);
  bool take_output(const Reading& reading);
  bool servo_holds(const Reading& reading) const;
  void record_release();
  void park(const double* gravity);
  void count(int64_t elapsed, double compute);
  void monitor();

  const HostOptions options_;
  const KernelLibrary library_;
  const SharedBlock block_;
  const size_t joints_;
  const bool takes_positions_;
  Terms terms_;
  Timeline timeline_;
  Commands commands_;
  int64_t idle_for_ = 0;  // ns without a command from the kernel
  int64_t faulted_for_ = 0;
  bool inherits_positions_;
  bool effort_seen_ = false, wrench_seen_ = false;
  std::atomic<int64_t> zero_effort_for_{0}, no_wrench_for_{0};
  std::atomic<int> update_thread_{0};
  std::atomic<bool> closing_{false};
  std::thread monitor_;
};

}  // namespace robot_contact_control

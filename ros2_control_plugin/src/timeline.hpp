// Stamps that follow ROS time, but whose steps are the ones that the arm went through.
//
// ROS time is no measure of a step. On hardware it is the wall clock, which may be set; in a
// simulator it comes over a topic, late and in bursts, while each update is one period of physics.
#pragma once

#include <algorithm>
#include <cstdint>

namespace robot_contact_control {

class Timeline {
 public:
  /// All times are in nanoseconds.
  Timeline(int64_t period, bool simulated) : period_(period), simulated_(simulated) {}

  /// Takes the next ROS time as it is.
  void restart() { started_ = false; }

  /// Returns the stamp for an update at `ros_time`, `elapsed` after the last on a steady clock.
  int64_t advance(int64_t ros_time, int64_t elapsed) {
    if (!started_ || (simulated_ && ros_time < last_ros_time_)) {
      stamp_ = ros_time;
    } else if (simulated_) {
      stamp_ = std::clamp(ros_time, stamp_ + period_, stamp_ + 2 * period_);
    } else {
      const int64_t step = std::max<int64_t>(elapsed, 0), slew = step / kStepsPerSlew;
      stamp_ = std::clamp(ros_time, stamp_ + step - slew, stamp_ + step + slew);
    }
    started_ = true;
    last_ros_time_ = ros_time;
    return stamp_;
  }

 private:
  static constexpr int64_t kStepsPerSlew = 1000;

  const int64_t period_;
  const bool simulated_;
  bool started_ = false;
  int64_t stamp_ = 0, last_ros_time_ = 0;
};

}  // namespace robot_contact_control

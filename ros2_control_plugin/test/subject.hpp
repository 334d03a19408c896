// What the driver steps: the core alone, or the whole controller. The build picks one.
#pragma once

#include <memory>

#include "host.hpp"

namespace robot_contact_control {

struct Subject {
  virtual ~Subject() = default;
  /// Puts a reading where the subject will find it.
  virtual void present(const Reading& reading) = 0;
  virtual bool engage() = 0;
  virtual bool update(int64_t ros_time, int64_t elapsed) = 0;
  virtual void release() = 0;
  virtual Commands commands() const = 0;
};

std::unique_ptr<Subject> make_subject(const HostOptions& options, int joints);

}  // namespace robot_contact_control

#include <cstdio>

#include "subject.hpp"

namespace robot_contact_control {
namespace {

struct Core : Subject {
  explicit Core(const HostOptions& options) : host(options) {}

  void present(const Reading& given) override { reading = given; }
  bool engage() override {
    const char* reason = host.engage(reading);
    if (reason) std::fprintf(stderr, "%s\n", reason);
    return !reason;
  }
  bool update(int64_t time, int64_t elapsed) override { return host.step(time, elapsed, reading); }
  void release() override { host.release(); }
  Commands commands() const override { return host.commands(); }

  Host host;
  Reading reading;
};

}  // namespace

std::unique_ptr<Subject> make_subject(const HostOptions& options, int) {
  return std::make_unique<Core>(options);
}

}  // namespace robot_contact_control

// Steps a Subject for Python: one Request on standard input, one Reply on standard output.
//
//     driver BLOCK LIBRARY JOINTS PERIOD_NS SIMULATED HAS_EFFORT HAS_WRENCH HAS_SCALE INHERITS

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "allocations.h"
#include "subject.hpp"

namespace rcc = robot_contact_control;

namespace {

enum Action : int64_t { kEngage, kUpdate, kRelease };

struct Request {
  Action action;
  int64_t ros_time, elapsed;
  rcc::Reading reading;
};

struct Reply {
  int64_t ok, allocations, nanoseconds;
  rcc::Commands commands;
};

Reply serve(rcc::Subject& subject, const Request& request) {
  subject.present(request.reading);
  bool ok = true;
  const long before = allocations;
  const auto start = std::chrono::steady_clock::now();
  if (request.action == kUpdate) {
    ok = subject.update(request.ros_time, request.elapsed);
  } else if (request.action == kEngage) {
    ok = subject.engage();
  } else {
    subject.release();
  }
  const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - start;
  const long allocated = allocations - before;
  return {ok, allocated, took.count(), subject.commands()};
}

void send(const Reply& reply) {
  std::fwrite(&reply, sizeof reply, 1, stdout);
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** words) try {
  if (count != 10) return 2;
  rcc::HostOptions options;
  options.block = words[1];
  options.library = words[2];
  options.period = std::atoll(words[4]);
  options.simulated = std::atoi(words[5]);
  options.has_effort = std::atoi(words[6]);
  options.has_wrench = std::atoi(words[7]);
  options.has_speed_scale = std::atoi(words[8]);
  options.inherits_positions = std::atoi(words[9]);
  options.warn = [](const char* text) { std::fprintf(stderr, "%s\n", text); };
  const auto subject = rcc::make_subject(options, std::atoi(words[3]));
  send({true, allocations, 0, {}});
  for (Request request; std::fread(&request, sizeof request, 1, stdin) == 1;) {
    send(serve(*subject, request));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

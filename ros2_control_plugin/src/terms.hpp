// Pinocchio's rigid-body terms. Only terms.cpp sees Pinocchio, whose headers compile slowly.
#pragma once

#include <memory>

#include "rcc_kernels.h"

namespace robot_contact_control {

class Terms {
 public:
  /// Builds the model from plain arrays, so that no URDF parser can clash with ROS's.
  explicit Terms(const rcc_chain& chain);
  ~Terms();

  /// Computes the terms, without allocating, and returns where they lie.
  const rcc_term_sources& compute(const double* q, const double* v);

 private:
  struct Workspace;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace robot_contact_control

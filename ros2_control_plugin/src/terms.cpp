#include "terms.hpp"

#include <pinocchio/algorithm/compute-all-terms.hpp>
#include <string>

namespace robot_contact_control {
namespace {

namespace pin = pinocchio;
using Eigen::Vector3d;

Eigen::Matrix3d matrix(const double (&rows)[3][3]) {
  return Eigen::Map<const Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(&rows[0][0]);
}

pin::JointModel joint_model(const Vector3d& axis, bool prismatic) {
  if (prismatic) return pin::JointModelPrismaticUnaligned(axis);
  if (axis == Vector3d::UnitY()) return pin::JointModelRY();
  if (axis == Vector3d::UnitZ()) return pin::JointModelRZ();
  return pin::JointModelRevoluteUnaligned(axis);
}

pin::Model build_model(const rcc_chain& chain) {
  pin::Model model;
  model.gravity = pin::Motion(Vector3d(chain.gravity), Vector3d::Zero());
  pin::JointIndex joint = 0;
  for (int j = 0; j < chain.joints; ++j) {
    const pin::SE3 placement(matrix(chain.orientation[j]), Vector3d(chain.origin[j]));
    joint = model.addJoint(joint, joint_model(Vector3d(chain.axis[j]), chain.prismatic[j]),
                           placement, std::to_string(j));
    model.inertias[joint] = pin::Inertia(chain.link_mass[j], Vector3d(chain.link_center[j]),
                                         pin::Symmetric3(matrix(chain.link_inertia[j])));
  }
  return model;
}

int64_t address(const double* data) { return reinterpret_cast<int64_t>(data); }

}  // namespace

struct Terms::Workspace {
  explicit Workspace(const rcc_chain& chain) : model(build_model(chain)), data(model) {}

  pin::Model model;
  pin::Data data;
  rcc_term_sources sources{};
};

Terms::Terms(const rcc_chain& chain) : workspace_(std::make_unique<Workspace>(chain)) {}

Terms::~Terms() = default;

const rcc_term_sources& Terms::compute(const double* q, const double* v) {
  auto& [model, data, sources] = *workspace_;
  using Joints = Eigen::Map<const Eigen::VectorXd>;
  pin::computeAllTerms(model, data, Joints(q, model.nq), Joints(v, model.nv));

  static_assert(!pin::Data::Matrix6x::IsRowMajor && !pin::SE3::Matrix3::IsRowMajor);
  sources.mass = address(data.M.data());
  sources.mass_row_stride = data.M.rowStride();
  sources.mass_column_stride = data.M.colStride();
  sources.bias = address(data.nle.data());
  sources.gravity = address(data.g.data());
  sources.jacobian = address(data.J.data());
  sources.rotation = address(data.oMi.back().rotation().data());
  sources.translation = address(data.oMi.back().translation().data());
  return sources;
}

}  // namespace robot_contact_control

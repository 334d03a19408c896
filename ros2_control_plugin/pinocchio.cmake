# Defines `rigid_bodies`: Pinocchio without its URDF parser, whose libraries can clash with ROS's.
add_library(rigid_bodies INTERFACE)

# Prefer the `pin` wheel where the nodes use it. Its CMake files need packages that it leaves out.
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c
    "import importlib.util as u; print(u.find_spec('pinocchio').origin)"
  OUTPUT_VARIABLE module ERROR_QUIET)
if(module MATCHES "^(.*/cmeel\\.prefix)/")
  set(wheel "${CMAKE_MATCH_1}")
  find_path(EIGEN_INCLUDE Eigen/Core HINTS "${wheel}/include" PATH_SUFFIXES eigen3)
  target_include_directories(rigid_bodies SYSTEM INTERFACE "${wheel}/include" "${EIGEN_INCLUDE}")
  target_link_libraries(rigid_bodies INTERFACE "${wheel}/lib/libpinocchio_default.so")
  target_compile_definitions(rigid_bodies INTERFACE
    PINOCCHIO_ENABLE_TEMPLATE_INSTANTIATION
    BOOST_MPL_CFG_NO_PREPROCESSED_HEADERS
    BOOST_MPL_LIMIT_LIST_SIZE=30
    BOOST_MPL_LIMIT_VECTOR_SIZE=30
    BOOST_FUSION_INVOKE_MAX_ARITY=12)
else()
  find_package(pinocchio REQUIRED)
  target_link_libraries(rigid_bodies INTERFACE pinocchio::pinocchio_default)
endif()

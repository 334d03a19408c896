// The ros2_control controller: hardware interfaces in, Host::step, hardware interfaces out.

#include <cmath>
#include <controller_interface/controller_interface.hpp>
#include <limits>
#include <memory>
#include <pluginlib/class_list_macros.hpp>
#include <string>
#include <vector>

#include "host.hpp"

namespace robot_contact_control {

namespace ci = controller_interface;

class ContactHost : public ci::ControllerInterface {
 public:
  ci::CallbackReturn on_init() override {
    auto_declare<std::string>("block", "");
    auto_declare<std::string>("library", "");
    auto_declare<std::vector<std::string>>("joints", {});
    auto_declare<bool>("effort_state", false);
    auto_declare<bool>("position_with_effort", false);
    auto_declare<std::string>("sensor", "");
    auto_declare<std::string>("speed_scale_state", "");
    auto_declare<std::string>("fault_state", "");
    auto_declare<bool>("inherits_positions", false);
    auto_declare<std::string>("refusal", "");  // why it could not be configured, for manager_link
    return ci::CallbackReturn::SUCCESS;
  }

  ci::CallbackReturn on_configure(const rclcpp_lifecycle::State&) override {
    try {
      attach();
    } catch (const std::exception& error) {
      host_.reset();
      get_node()->set_parameter({"refusal", error.what()});
      return refuse(error.what());
    }
    return ci::CallbackReturn::SUCCESS;
  }

  ci::InterfaceConfiguration command_interface_configuration() const override {
    return {ci::interface_configuration_type::INDIVIDUAL, outputs_.names};
  }

  ci::InterfaceConfiguration state_interface_configuration() const override {
    return {ci::interface_configuration_type::INDIVIDUAL, inputs_.names};
  }

  ci::CallbackReturn on_activate(const rclcpp_lifecycle::State&) override {
    if (!inputs_.matches(state_interfaces_) || !outputs_.matches(command_interfaces_)) {
      return refuse("controller_manager lent other interfaces than those asked for");
    }
    missed_reads_ = kMostMissedReads;  // no earlier value may stand in for one
    read();
    if (const char* reason = host_->engage(reading_)) return refuse(reason);
    write();  // the hardware may be written before the first update
    return ci::CallbackReturn::SUCCESS;
  }

  ci::return_type update(const rclcpp::Time& time, const rclcpp::Duration& period) override {
    read();
    // On an error the manager deactivates the controller, and the hardware leaves this mode.
    if (!host_->step(time.nanoseconds(), period.nanoseconds(), reading_)) {
      return ci::return_type::ERROR;
    }
    write();
    return ci::return_type::OK;
  }

  ci::CallbackReturn on_deactivate(const rclcpp_lifecycle::State&) override {
    host_->release();
    write();
    return ci::CallbackReturn::SUCCESS;
  }

  ci::CallbackReturn on_cleanup(const rclcpp_lifecycle::State&) override {
    host_.reset();
    return ci::CallbackReturn::SUCCESS;
  }

  ci::CallbackReturn on_shutdown(const rclcpp_lifecycle::State& state) override {
    return on_cleanup(state);
  }

 private:
  static constexpr int kMostMissedReads = 3;

  /// Interfaces by name, each with the place of its value.
  template <typename Value>
  struct Bindings {
    std::vector<std::string> names;
    std::vector<Value*> values;

    void add(const std::string& name, Value& value) {
      names.push_back(name);
      values.push_back(&value);
    }

    template <typename Interfaces>
    bool matches(const Interfaces& lent) const {
      return std::equal(names.begin(), names.end(), lent.begin(), lent.end(),
                        [](const auto& name, const auto& loan) { return name == loan.get_name(); });
    }
  };

  void attach() {
    const auto node = get_node();
    const auto joints = node->get_parameter("joints").as_string_array();
    const auto sensor = node->get_parameter("sensor").as_string();
    const auto speed_scale = node->get_parameter("speed_scale_state").as_string();
    const auto fault = node->get_parameter("fault_state").as_string();
    if (get_update_rate() == 0) throw std::runtime_error("the update rate is zero");
    HostOptions options;
    options.block = node->get_parameter("block").as_string();
    options.library = node->get_parameter("library").as_string();
    options.period = 1'000'000'000 / get_update_rate();
    options.simulated = node->get_parameter("use_sim_time").as_bool();
    options.has_effort = node->get_parameter("effort_state").as_bool();
    options.has_wrench = !sensor.empty();
    options.has_speed_scale = !speed_scale.empty();
    options.inherits_positions = node->get_parameter("inherits_positions").as_bool();
    options.warn = [logger = node->get_logger()](const char* text) {
      RCLCPP_WARN(logger, "%s", text);
    };
    host_.reset();
    host_ = std::make_unique<Host>(options);
    if (joints.size() != host_->joints()) {
      throw std::runtime_error("'joints' must name the arm's " + std::to_string(host_->joints()) +
                               " joints, from base to tool");
    }

    const bool with_position = node->get_parameter("position_with_effort").as_bool();
    const Commands& commands = host_->commands();
    inputs_ = {};
    outputs_ = {};
    for (size_t j = 0; j < joints.size(); ++j) {
      inputs_.add(joints[j] + "/position", reading_.q[j]);
      inputs_.add(joints[j] + "/velocity", reading_.v[j]);
      if (options.has_effort) inputs_.add(joints[j] + "/effort", reading_.effort[j]);
      if (!host_->takes_positions()) outputs_.add(joints[j] + "/effort", commands.effort[j]);
      if (host_->takes_positions() || with_position) {
        outputs_.add(joints[j] + "/position", commands.position[j]);
      }
    }
    for (int axis = 0; options.has_wrench && axis < 6; ++axis) {
      inputs_.add(sensor + (axis < 3 ? "/force." : "/torque.") + "xyz"[axis % 3],
                  reading_.wrench[axis]);
    }
    if (options.has_speed_scale) inputs_.add(speed_scale, reading_.speed_scale);
    if (!fault.empty()) inputs_.add(fault, reading_.robot_fault);
  }

  /// An interface that asynchronous hardware is writing keeps its last value, but not for long.
  void read() {
    bool missed = false;
    for (size_t i = 0; i < inputs_.values.size(); ++i) {
      const auto value = state_interfaces_[i].get_optional();
      missed |= !value;
      if (value || missed_reads_ >= kMostMissedReads) {
        *inputs_.values[i] = value.value_or(std::numeric_limits<double>::quiet_NaN());
      }
    }
    missed_reads_ = missed ? missed_reads_ + 1 : 0;
  }

  /// A busy interface keeps the last cycle's command; ros2_control counts and reports those.
  void write() {
    for (size_t i = 0; i < outputs_.values.size(); ++i) {
      const double value = *outputs_.values[i];
      if (!std::isnan(value)) std::ignore = command_interfaces_[i].set_value(value);
    }
  }

  ci::CallbackReturn refuse(const char* reason) const {
    RCLCPP_ERROR(get_node()->get_logger(), "%s", reason);
    return ci::CallbackReturn::FAILURE;
  }

  std::unique_ptr<Host> host_;
  Reading reading_;
  Bindings<double> inputs_;
  Bindings<const double> outputs_;
  int missed_reads_ = 0;
};

}  // namespace robot_contact_control

PLUGINLIB_EXPORT_CLASS(robot_contact_control::ContactHost,
                       controller_interface::ControllerInterface)

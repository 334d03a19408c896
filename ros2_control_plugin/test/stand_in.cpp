// Hardware whose robot is test/full_ros/stand_in.py, which holds all that a vendor's driver does.
//
// Each read sends it {position claimed, effort claimed, commands...} and gets back
// {ok, states...}, both in the description's order.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <hardware_interface/system_interface.hpp>
#include <pluginlib/class_list_macros.hpp>

namespace robot_contact_control {

namespace hi = hardware_interface;
using Names = std::vector<std::string>;

class StandIn : public hi::SystemInterface {
 public:
  ~StandIn() override { close(socket_); }

  hi::CallbackReturn on_configure(const rclcpp_lifecycle::State&) override {
    if (!states_.empty()) return hi::CallbackReturn::SUCCESS;
    for (const auto* parts : {&info_.joints, &info_.sensors, &info_.gpios}) {
      for (const auto& part : *parts) {
        for (const auto& i : part.state_interfaces) states_.push_back(part.name + "/" + i.name);
        for (const auto& i : part.command_interfaces) commands_.push_back(part.name + "/" + i.name);
      }
    }
    sockaddr_un address{AF_UNIX, {}};
    info_.hardware_parameters.at("socket").copy(address.sun_path, sizeof address.sun_path - 1);
    const bool connected = !connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address);
    return connected ? hi::CallbackReturn::SUCCESS : hi::CallbackReturn::ERROR;
  }

  hi::CallbackReturn on_activate(const rclcpp_lifecycle::State&) override {
    return exchange() ? hi::CallbackReturn::SUCCESS : hi::CallbackReturn::FAILURE;
  }

  hi::return_type perform_command_mode_switch(const Names& start, const Names& stop) override {
    for (const auto* names : {&stop, &start}) {
      for (const auto& name : *names) {
        const bool is_position = name.back() == 'n';
        (is_position ? position_ : effort_) = names == &start;
        if (info_.hardware_parameters.count("resets_commands")) {
          set_command(name, is_position ? get_state(name) : 0.0);
        }
      }
    }
    return hi::return_type::OK;
  }

  hi::return_type read(const rclcpp::Time&, const rclcpp::Duration&) override {
    return exchange() ? hi::return_type::OK : hi::return_type::ERROR;
  }

  hi::return_type write(const rclcpp::Time&, const rclcpp::Duration&) override {
    return hi::return_type::OK;
  }

 private:
  bool exchange() {
    std::vector<double> sent{1.0 * position_, 1.0 * effort_};
    std::vector<double> got(1 + states_.size());
    for (const auto& name : commands_) sent.push_back(get_command(name));
    send(socket_, sent.data(), sizeof(double) * sent.size(), MSG_NOSIGNAL);
    if (recv(socket_, got.data(), sizeof(double) * got.size(), 0) <= 0 || !got[0]) return false;
    for (size_t i = 0; i < states_.size(); ++i) set_state(states_[i], got[i + 1]);
    return true;
  }

  const int socket_ = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  Names states_, commands_;
  std::atomic<bool> position_{false}, effort_{false};
};

}  // namespace robot_contact_control

PLUGINLIB_EXPORT_CLASS(robot_contact_control::StandIn, hardware_interface::SystemInterface)

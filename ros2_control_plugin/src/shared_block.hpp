// The host's hold on the shared block. realtime/shared.py states the protocol.
#pragma once

#include <string>

#include "private_file.hpp"
#include "rcc_kernels.h"

namespace robot_contact_control {

class SharedBlock {
 public:
  /// Maps the block and takes the host's slot. Throws std::runtime_error with the cause.
  explicit SharedBlock(const std::string& path);
  /// Gives up the slot, and removes the file if nobody else holds it.
  ~SharedBlock();

  rcc_block& operator*() const { return *block_; }
  rcc_block* operator->() const { return block_; }
  bool is_current() const { return file_.is_current(); }
  /// Tells the cycle which watchers are gone. Makes system calls: not for the real-time thread.
  void poll_watchers() const;

 private:
  bool try_lock(off_t start, off_t length) const;

  PrivateFile file_;
  rcc_block* block_;
};

}  // namespace robot_contact_control

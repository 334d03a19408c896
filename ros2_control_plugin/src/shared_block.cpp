#include "shared_block.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "kernel_library.hpp"

namespace robot_contact_control {
namespace {

constexpr off_t kHostSlot = 64;

struct flock write_lock(off_t start, off_t length) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = start;
  lock.l_len = length;
  return lock;
}

}  // namespace

SharedBlock::SharedBlock(const std::string& path) : file_(path, O_RDWR) {
  rcc_header header{};
  const bool has_header = pread(file_.descriptor(), &header, sizeof header, 0) == sizeof header;
  if (has_header) check_layout(path, header.layout_version, header.layout_hash);
  int64_t joints = 0;
  const off_t joints_at = offsetof(rcc_block, chain) + offsetof(rcc_chain, joints);
  if (file_.size() != sizeof(rcc_block) ||
      pread(file_.descriptor(), &joints, sizeof joints, joints_at) != sizeof joints || joints < 1 ||
      joints > RCC_MAX_JOINTS) {
    throw std::runtime_error("'" + path + "' is not a whole block");
  }
  if (!try_lock(kHostSlot, 1)) {
    throw std::runtime_error("another control loop already runs on '" + path +
                             "'; start contact_controller with host: external");
  }
  void* memory = mmap(nullptr, sizeof(rcc_block), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_POPULATE, file_.descriptor(), 0);
  if (memory == MAP_FAILED) throw std::runtime_error("cannot map '" + path + "'");
  mlock(memory, sizeof(rcc_block));  // where the user's limits allow it
  block_ = static_cast<rcc_block*>(memory);
}

SharedBlock::~SharedBlock() {
  munmap(block_, sizeof(rcc_block));
  if (try_lock(0, kHostSlot + 1) && file_.is_current()) unlink(file_.path().c_str());
}

bool SharedBlock::try_lock(off_t start, off_t length) const {
  auto lock = write_lock(start, length);
  return fcntl(file_.descriptor(), F_OFD_SETLK, &lock) == 0;
}

void SharedBlock::poll_watchers() const {
  for (int slot = 0; slot < RCC_WATCHERS; ++slot) {
    auto lock = write_lock(slot, 1);
    if (fcntl(file_.descriptor(), F_OFD_GETLK, &lock) != 0) continue;
    __atomic_store_n(&block_->measured.departed[slot], lock.l_type == F_UNLCK, __ATOMIC_RELAXED);
  }
}

}  // namespace robot_contact_control

#include "private_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace robot_contact_control {

PrivateFile::PrivateFile(const std::string& path, int access)
    : path_(path), descriptor_(open(path.c_str(), access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    const std::string cause = errno == ELOOP ? "it is a symbolic link" : std::strerror(errno);
    throw std::runtime_error("cannot open '" + path + "': " + cause);
  }
  const char* flaw = nullptr;
  if (fstat(descriptor_, &status_) != 0 || !S_ISREG(status_.st_mode)) {
    flaw = "is not a regular file";
  } else if (status_.st_uid != geteuid()) {
    flaw = "belongs to another user; run the nodes and controller_manager as one user";
  } else if (status_.st_mode & (S_IWGRP | S_IWOTH)) {
    flaw = "is writable by others";
  }
  if (flaw) {
    close(descriptor_);
    throw std::runtime_error("'" + path + "' " + flaw);
  }
}

PrivateFile::~PrivateFile() { close(descriptor_); }

bool PrivateFile::is_current() const {
  struct stat now;
  return lstat(path_.c_str(), &now) == 0 && now.st_dev == status_.st_dev &&
         now.st_ino == status_.st_ino;
}

}  // namespace robot_contact_control

// An open file that only this user can have written.
#pragma once

#include <sys/stat.h>

#include <string>

namespace robot_contact_control {

class PrivateFile {
 public:
  /// Opens the file, then checks what was opened. Throws std::runtime_error with the cause.
  PrivateFile(const std::string& path, int access);
  ~PrivateFile();
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;

  int descriptor() const { return descriptor_; }
  off_t size() const { return status_.st_size; }
  const std::string& path() const { return path_; }
  /// Tells whether the path still leads to this file.
  bool is_current() const;

 private:
  std::string path_;
  int descriptor_;
  struct stat status_ {};
};

}  // namespace robot_contact_control

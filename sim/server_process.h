#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

namespace nudge::sim {

// The folder of the running program, where nudge's other programs are too.
std::filesystem::path ProgramFolder();

// A nudge-server as a child process. It is stopped with this object, or if the thread that made
// it dies.
class ServerProcess {
 public:
  // Returns once it listens, and throws Error if it exits first. Its log goes to `log`.
  ServerProcess(const std::vector<std::string>& arguments, const std::filesystem::path& log);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { Stop(); }

  const std::string& address() const { return address_; }

  // The console's URL; empty if it is off.
  const std::string& console() const { return console_; }

  // Signals it and returns its wait status, which is 0 for a clean exit.
  int Stop(int signal = SIGTERM);

 private:
  pid_t pid_ = -1;
  std::string address_;
  std::string console_;
};

}  // namespace nudge::sim

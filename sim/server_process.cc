#include "sim/server_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/error.h"
#include "domain/file.h"

namespace nudge::sim {
namespace {

constexpr std::string_view kReady = "listening on ";
constexpr std::string_view kConsole = "console at ";

std::string ReadLine(int file) {
  std::string line;
  for (char c = 0; read(file, &c, 1) == 1 && c != '\n';) line += c;
  return line;
}

}  // namespace

std::filesystem::path ProgramFolder() {
  return std::filesystem::canonical("/proc/self/exe").parent_path();
}

ServerProcess::ServerProcess(const std::vector<std::string>& arguments,
                             const std::filesystem::path& log) {
  std::string program = (ProgramFolder() / "nudge-server").string();
  std::vector<char*> argv = {program.data()};
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  std::array<int, 2> output{};
  if (pipe2(output.data(), O_CLOEXEC) != 0) throw Error(absl::InternalError("cannot make a pipe"));
  pid_ = fork();
  if (pid_ == 0) {
    // Only system calls until exec: the parent has threads.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output[1], STDOUT_FILENO);
    dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDERR_FILENO);
    execv(argv[0], argv.data());
    _exit(127);
  }
  close(output[1]);
  const std::string line = ReadLine(output[0]);
  const std::string second = ReadLine(output[0]);
  close(output[0]);
  if (!line.starts_with(kReady)) {
    Stop();
    const std::string said = ReadFile(log).value_or("");
    throw Error(absl::FailedPreconditionError(
        absl::StrCat(program, " did not start: ", absl::StripAsciiWhitespace(said))));
  }
  address_ = line.substr(kReady.size());
  if (second.starts_with(kConsole)) console_ = second.substr(kConsole.size());
}

int ServerProcess::Stop(int signal) {
  int status = 0;
  if (pid_ > 0 && kill(pid_, signal) == 0) waitpid(pid_, &status, 0);
  pid_ = -1;
  return status;
}

}  // namespace nudge::sim

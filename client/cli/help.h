// The examples in --help, and the message for arguments that do not parse.
#pragma once

#include <string>

namespace CLI {
class App;
class Error;
}  // namespace CLI

namespace nudge::cli {

// Ends the help of `app` and of each command under it with examples.
void AddExamples(CLI::App& app);

// Returns a one-line error for arguments that did not parse, with the command that was likely
// meant.
std::string Complaint(const CLI::App* app, const CLI::Error& error);

}  // namespace nudge::cli

// What the command line says about itself.
#pragma once

#include <string>

namespace CLI {
class App;
class Error;
}  // namespace CLI

namespace nudge::cli {

// Ends the help of `app` and of each command under it with examples.
void AddExamples(CLI::App& app);

// The one line for arguments that did not parse. It names the command that was likely meant.
std::string Complaint(const CLI::App* app, const CLI::Error& error);

}  // namespace nudge::cli
